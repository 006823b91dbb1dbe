"""Questions, the data sets that hold them, and their JSONL form."""

import json
import random
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, StringConstraints, ValidationError

from alexandria_li.errors import ReadError
from alexandria_li.evaluation.recall import evidence_recall, words
from alexandria_li.text.decoding import read_text

WHY_HOW = "why_how"
CROSS_REFERENCE = "cross_reference"
OFF_TOPIC = "off_topic"

_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


@dataclass(frozen=True)
class Question:
    text: str
    evidence: tuple[str, ...] = ()  # Passages of the library, word for word.
    answer: str = ""
    kinds: tuple[str, ...] = (WHY_HOW,)  # Each kind is reported apart.
    document: Path | None = None  # The one file to search, if not the whole library.
    any_will_do: bool = False  # Each passage of evidence answers the question alone.
    hints: tuple[str, ...] = ()  # Answers that a model imagined from the question.

    def recall(self, context: str) -> float:
        alternatives = [(each,) for each in self.evidence] if self.any_will_do else [self.evidence]
        return max(evidence_recall(each, context) for each in alternatives)


@dataclass(frozen=True)
class Dataset:
    name: str
    labels: str  # Who or what wrote the questions and chose their evidence.
    files: tuple[Path, ...]
    questions: tuple[Question, ...]
    off_topic: tuple[Question, ...] = ()
    library: str | None = None  # A user's own, which is only read. Otherwise one is built from `files`.

    def sample(self, size: int | None, seed: int) -> Self:
        """At most `size` questions. With one seed, a larger sample contains every smaller one."""
        order = random.Random(seed).sample(range(len(self.questions)), len(self.questions))
        return replace(self, questions=tuple(self.questions[index] for index in sorted(order[:size])))


class _Line(BaseModel):
    question: _Text
    evidence: list[_Text] | _Text = []
    answer: str = ""
    kind: _Text = WHY_HOW


def read_questions(path: Path) -> tuple[Question, ...]:
    """One JSON object to a line: `question`, `evidence`, and optionally `answer` and `kind`."""
    questions = []
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if not line.strip():
            continue
        try:
            questions.append(_parse(line))
        except ValueError as error:
            example = '{"question": "Why ...?", "evidence": ["words from the book"]}'
            raise ReadError(path, f"line {number} {error}. Write each line as {example}.") from None
    return tuple(questions)


def _parse(line: str) -> Question:
    try:
        fields = _Line.model_validate(json.loads(line))
    except json.JSONDecodeError:
        raise ValueError("is not JSON") from None
    except ValidationError as error:
        place = error.errors()[0]["loc"]
        raise ValueError(f"has no usable {place[0]!r}" if place else "is not an object") from None
    evidence = (fields.evidence,) if isinstance(fields.evidence, str) else tuple(fields.evidence)
    if fields.kind != OFF_TOPIC and not any(map(words, evidence)):
        raise ValueError(f"has no evidence, and its kind is not {OFF_TOPIC!r}")
    return Question(fields.question, evidence, fields.answer, (fields.kind,))
