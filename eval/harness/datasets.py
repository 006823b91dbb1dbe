"""From what a user names on the command line to the data sets that are run."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from alexandria_li import Library
from alexandria_li.errors import ReadError
from eval.harness.public_sets import load_chunking_evaluation, load_fairytaleqa, load_literaryqa, load_qmsum
from eval.harness.questions import OFF_TOPIC, Dataset, Question, read_questions
from eval.harness.ranges import GAP, with_whole_evidence
from examples.build_sample import build_sample_library

QUESTIONS = Path(__file__).parents[1] / "questions"


def sample_dataset(workspace: Path) -> Dataset:
    files = tuple(sorted(build_sample_library(workspace / "sample").iterdir()))
    questions = read_questions(QUESTIONS / "why_how.jsonl") + read_questions(QUESTIONS / "cross_reference.jsonl")
    return Dataset("sample", "model-labelled", files, questions, _off_topic())


def own_dataset(path: Path, library: str) -> Dataset:
    """A user's questions over their own library."""
    questions = read_questions(path)
    answerable = tuple(question for question in questions if OFF_TOPIC not in question.kinds)
    if not answerable:
        raise ReadError(path, "it holds no question with evidence. Add at least one.")
    off_topic = tuple(question for question in questions if OFF_TOPIC in question.kinds)
    if any(GAP in passage for question in answerable for passage in question.evidence):
        with Library.open(library) as opened:
            answerable = tuple(with_whole_evidence(question, opened) for question in answerable)
    labels = "model-labelled" if path.resolve().parent == QUESTIONS.resolve() else "the user's own"
    return Dataset(path.stem, labels, (), answerable, off_topic, library)


def public_datasets(folder: Path, split: str, workspace: Path) -> list[Dataset]:
    """Each public set that lies in `folder` or below it. What has to be built goes in `workspace`."""
    folder, loaders = folder.resolve(), dict[Path, Callable[[], Dataset]]()
    if meta := _find(folder, "story_meta.csv"):
        loaders[meta] = partial(_fairytaleqa, meta.parent, split, _made(workspace / "fairytaleqa"))
    if meetings := _find(folder, f"ALL/jsonl/{split}.jsonl") or _find(folder, f"{split}.jsonl"):
        loaders[meetings] = partial(load_qmsum, meetings, _made(workspace / f"qmsum-{split}"))
    if table := _find(folder, "questions_df.csv"):
        loaders[table] = partial(load_chunking_evaluation, table)
    if (lines := _find(folder, "questions.jsonl")) and (lines.parent / "books").is_dir():
        loaders[lines] = partial(_literaryqa, lines)
    if not loaders:
        raise ReadError(
            folder,
            f"there is no story_meta.csv (FairytaleQA), {split}.jsonl (QMSum), questions_df.csv "
            "(chunking_evaluation) or questions.jsonl with books/ (LiteraryQA) here. "
            "Name a copy of one of these sets, or a JSONL file of your own.",
        )
    return [_loaded(path, load) for path, load in loaders.items()]


def _fairytaleqa(root: Path, split: str, target: Path) -> Dataset:
    # QMSum and chunking_evaluation range over science, finance and politics, so no question is surely off their topic.
    return replace(load_fairytaleqa(root, split, target), off_topic=_off_topic())


def _literaryqa(table: Path) -> Dataset:
    return replace(load_literaryqa(table), off_topic=_off_topic())


def _off_topic() -> tuple[Question, ...]:
    return read_questions(QUESTIONS / "off_topic.jsonl")


def _loaded(path: Path, load: Callable[[], Dataset]) -> Dataset:
    try:
        dataset = load()
    except (KeyError, TypeError, ValueError) as error:
        reason = f"this set is not in its publisher's layout ({error!r}). Download it again."
        raise ReadError(path, reason) from error
    if not dataset.questions:
        raise ReadError(path, "it holds no questions. Download it again.")
    return dataset


def _find(folder: Path, pattern: str) -> Path | None:
    return min(folder.rglob(pattern), key=lambda path: (len(path.parts), path), default=None)


def _made(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return folder
