"""Public question sets, each read from its publisher's layout and turned into files to ingest."""

import csv
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from html import escape
from pathlib import Path

from ebooklib import epub

from alexandria_li.errors import ReadError
from eval.harness.questions import CROSS_REFERENCE, WHY_HOW, Dataset, Question
from examples.build_sample import epub_bytes

_WHY_OR_HOW = re.compile(r"(why|how(?! (many|much|old|long)\b))\b", re.IGNORECASE)


def load_fairytaleqa(root: Path, split: str, target: Path) -> Dataset:
    """One EPUB for each origin and one chapter for each story. Every split searches all of the stories.

    A question that asks why or how and has evidence in several sections is of both kinds.
    """
    folder = root / "data-by-train-split"
    stories = {
        path.name.removesuffix("-story.csv").lower(): {row["section"]: row["text"] for row in _rows(path)}
        for path in folder.glob("section-stories/*/*-story.csv")
    }
    origins = defaultdict[str, list[str]](list)
    for row in _rows(root / "story_meta.csv"):
        if (name := row["filename"].lower()) in stories:
            origins[row["origin"]].append(name)
    files = tuple(target / f"{origin}.epub" for origin in origins)
    for path, names in zip(files, origins.values(), strict=True):
        _write_anthology(path, {name: list(stories[name].values()) for name in names})

    shelved = {name for names in origins.values() for name in names}
    questions = [
        question
        for path in sorted(folder.glob(f"questions/{split}/*-questions.csv"))
        if (name := path.name.removesuffix("-questions.csv").lower()) in shelved
        for question in _story_questions(path, stories[name])
    ]
    if not questions:
        raise ReadError(folder / "questions" / split, "there are no questions here. Choose another --split.")
    return Dataset(f"fairytaleqa-{split}", "written by its authors' education experts", files, tuple(questions))


def load_literaryqa(table: Path) -> Dataset:
    """Whole books, all searched together, and questions that were written from their plot summaries."""
    rows = [json.loads(line) for line in table.read_text(encoding="utf-8").split("\n") if line.strip()]
    questions = (
        Question(
            row["question"],
            tuple(row["any_of"]),
            row["answers"][0],
            ("all", row["kind"]),
            any_will_do=True,
            hints=tuple(row["hints"]),
        )
        for row in rows
    )
    files = tuple(sorted({table.parent / "books" / row["book"] for row in rows}))
    return Dataset("literaryqa", "written by its annotators, with model-labelled evidence", files, tuple(questions))


def load_qmsum(meetings: Path, target: Path) -> Dataset:
    """One text file for each meeting, and one paragraph for each turn. General queries have no evidence."""
    files, questions = [], []
    with meetings.open(encoding="utf-8-sig") as lines:
        for number, meeting in enumerate(map(json.loads, filter(str.strip, lines)), start=1):
            turns = [f"{turn['speaker']}: {turn['content']}" for turn in meeting["meeting_transcripts"]]
            files.append(path := target / f"meeting-{number:03}.txt")
            _write_if_changed(path, "\n\n".join(turns).encode())
            for query in meeting["specific_query_list"]:
                spans = (turns[int(first) : int(last) + 1] for first, last in query["relevant_text_span"])
                if evidence := tuple("\n\n".join(span) for span in spans if span):
                    questions.append(Question(query["query"], evidence, query["answer"], ("specific",), path))
    return Dataset(f"qmsum-{meetings.stem}", "written by its annotators", tuple(files), tuple(questions))


def load_chunking_evaluation(table: Path) -> Dataset:
    """The corpora as they are published. The set has no reference answers."""
    questions = tuple(
        Question(
            row["question"],
            tuple(reference["content"] for reference in json.loads(row["references"])),
            kinds=("fact",),
            document=table.parent / "corpora" / f"{row['corpus_id']}.md",
        )
        for row in _rows(table)
    )
    files = tuple(sorted({question.document for question in questions if question.document}))
    return Dataset("chunking_evaluation", "written by a model for its authors", files, questions)


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def _story_questions(path: Path, sections: dict[str, str]) -> Iterator[Question]:
    for row in _rows(path):
        text = row["question"].strip()
        evidence = tuple(sections[n] for n in re.findall(r"\d+", row["cor_section"]) if n in sections)
        is_of_kind = {WHY_HOW: _WHY_OR_HOW.match(text), CROSS_REFERENCE: len(evidence) > 1}
        if evidence and (kinds := tuple(kind for kind, holds in is_of_kind.items() if holds)):
            yield Question(text, evidence, row["answer1"], kinds)


def _write_anthology(path: Path, stories: dict[str, list[str]]) -> None:
    book = epub.EpubBook()
    book.set_identifier(path.stem)
    book.set_title(_title(path.stem))
    book.set_language("en")
    for number, (name, sections) in enumerate(stories.items()):
        paragraphs = "".join(f"<p>{escape(' '.join(section.split()))}</p>" for section in sections)
        html = f"<h1>{escape(_title(name))}</h1>{paragraphs}"
        page = epub.EpubHtml(f"story-{number}", f"story-{number}.xhtml", title=_title(name), content=html)
        book.add_item(page)
        book.spine.append(page)
        book.toc.append(page)
    _write_if_changed(path, epub_bytes(book))


def _write_if_changed(path: Path, content: bytes) -> None:
    """Another run may be reading the file."""
    if not path.exists() or path.read_bytes() != content:
        path.write_bytes(content)


def _title(slug: str) -> str:
    return slug.replace("-", " ").title()
