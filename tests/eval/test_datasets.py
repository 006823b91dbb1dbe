import json

import pytest

from alexandria_li.errors import ReadError, UsageError
from alexandria_li.readers import read_book
from eval.harness.datasets import own_dataset, public_datasets
from eval.harness.questions import Dataset, Question, read_questions
from tests.texts import write_book


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding=encoding, newline="")
    return path


@pytest.fixture
def fairytales(tmp_path):
    root = tmp_path / "clone"
    write(root / "story_meta.csv", "filename,origin\nthe-fox,red-book\nsnow-owl,red-book\nlost,blue-book\n")
    stories = root / "data-by-train-split/section-stories"
    write(stories / "val/the-fox-story.csv", 'section,text\n1,"A fox was\nhungry."\n2,He ate <figs> & slept.\n')
    write(stories / "train/Snow-owl-story.csv", "section,text\n1,An owl sat still.\n", "utf-8-sig")
    write(
        root / "data-by-train-split/questions/val/the-fox-questions.csv",
        "question,answer1,cor_section\nWhy did he eat?,hunger,1\nHow many figs?,some,2\nWho ate?,a fox,2\n"
        'How did he feel?,full,"1, 2"\nWhat happened?,he ate,"1,2"\nHowever did he?,so,1\n',
    )
    return root


def test_fairytaleqa_is_one_epub_for_each_origin_with_the_stories_of_every_split(fairytales, tmp_path):
    [dataset] = public_datasets(fairytales, "val", tmp_path / "built")
    [book] = map(read_book, dataset.files)
    assert (book.title, [entry.title for entry in book.layout.toc]) == ("Red Book", ["The Fox", "Snow Owl"])
    assert "A fox was hungry.\n\nHe ate <figs> & slept." in book.text
    assert {question.text: question.kinds for question in dataset.questions} == {
        "Why did he eat?": ("why_how",),
        "How did he feel?": ("why_how", "cross_reference"),
        "What happened?": ("cross_reference",),
    }
    assert dataset.questions[1].evidence == ("A fox was\nhungry.", "He ate <figs> & slept.")


def test_a_split_without_questions_is_refused(fairytales, tmp_path):
    with pytest.raises(ReadError, match="another --split"):
        public_datasets(fairytales, "test", tmp_path / "built")


def test_qmsum_spans_include_their_last_turn_and_a_clone_gives_all_domains(tmp_path):
    meeting = {
        "meeting_transcripts": [{"speaker": "A", "content": word} for word in ("Hello", "Yes", "No", "Bye")],
        "specific_query_list": [{"query": "Q?", "answer": "A.", "relevant_text_span": [["1", "2"]]}],
    }
    write(tmp_path / "clone/data/Academic/jsonl/val.jsonl", json.dumps(meeting))
    write(tmp_path / "clone/data/ALL/jsonl/val.jsonl", f"{json.dumps(meeting)}\n" * 2)
    [dataset] = public_datasets(tmp_path / "clone", "val", tmp_path / "built")
    assert [question.document for question in dataset.questions] == list(dataset.files)
    assert len(dataset.files) == 2
    assert dataset.questions[0].evidence == ("A: Yes\n\nA: No",)
    assert dataset.questions[0].evidence[0] in read_book(dataset.files[0]).text


def test_chunking_evaluation_searches_each_corpus_alone(tmp_path):
    write(tmp_path / "questions_df.csv", 'question,references,corpus_id\nQ?,"[{""content"": ""a b""}]",news\n')
    corpus = write(tmp_path / "corpora/news.md", "a b c")
    [dataset] = public_datasets(tmp_path, "val", tmp_path / "built")
    assert dataset.questions == (Question("Q?", ("a b",), "", ("fact",), corpus),)
    assert dataset.files == (corpus,)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("notes.txt", "", "no story_meta.csv"),
        ("questions_df.csv", "other,columns\n1,2\n", "publisher's layout"),
        ("val.jsonl", "{", "publisher's layout"),
        ("val.jsonl", "", "no questions"),
    ],
)
def test_a_folder_that_is_not_a_set_is_explained(tmp_path, name, text, message):
    write(tmp_path / "set" / name, text)
    with pytest.raises(ReadError, match=message):
        public_datasets(tmp_path / "set", "val", tmp_path / "built")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_own_questions_are_read_however_they_were_saved(tmp_path, encoding):
    lines = '{"question": "Why café?", "evidence": "a b"}\r\n\r\n{"question": "Mars?", "kind": "off_topic"}'
    dataset = own_dataset(write(tmp_path / "mine.jsonl", lines, encoding), "library")
    assert dataset.questions == (Question("Why café?", ("a b",)),)
    assert [question.text for question in dataset.off_topic] == ["Mars?"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("Why?", "line 2 is not JSON"),
        ("[1]", "line 2 is not an object"),
        ('{"question": " ", "evidence": ["a"]}', "line 2 has no usable 'question'"),
        ('{"question": "Why?", "evidence": [3]}', "line 2 has no usable 'evidence'"),
        ('{"question": "Why?", "evidence": ["..."]}', "line 2 has no evidence"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, message):
    with pytest.raises(ReadError, match=message):
        read_questions(write(tmp_path / "mine.jsonl", f"\n{line}\n"))


def test_samples_are_seeded_and_nested():
    dataset = Dataset("numbers", "", (), tuple(Question(str(number)) for number in range(100)))
    assert set(dataset.sample(10, 0).questions) < set(dataset.sample(20, 0).questions)
    assert dataset.sample(10, 0) != dataset.sample(10, 1)
    assert dataset.sample(None, 0) == dataset.sample(500, 0) == dataset


def test_evidence_may_be_given_by_its_first_and_last_words(tmp_path, empty_library):
    story = "The dam broke at night. Nobody had mended it. The mill was lost. Later, the mill was lost again."
    empty_library.ingest(write_book(tmp_path / "flood.html", "Flood", story))

    def evidence(given):
        file = write(tmp_path / "mine.jsonl", json.dumps({"question": "Why?", "evidence": [given]}))
        return own_dataset(file, empty_library.location).questions[0].evidence

    assert evidence("the dam broke […] mill was lost") == (story[: story.index(". Later")],)
    with pytest.raises(UsageError, match="Ingest its book"):
        evidence("the mill was lost again […] the dam broke")


def test_literaryqa_scores_the_best_of_its_passages(tmp_path):
    row = {"book": "1.txt", "kind": "fact", "question": "Who?", "answers": ["Ann"], "hints": ["Ann did."]}
    write(tmp_path / "set/questions.jsonl", json.dumps(row | {"any_of": ["Ann rang the bell", "It was Ann"]}))
    book = write(tmp_path / "set/books/1.txt", "Ann rang the bell. It was Ann.")
    [dataset] = public_datasets(tmp_path / "set", "val", tmp_path / "built")
    [question] = dataset.questions
    assert (dataset.files, question.hints, question.kinds) == ((book,), ("Ann did.",), ("all", "fact"))
    assert (question.recall("It was Ann."), question.recall("It was Bo.")) == (1, 0)
