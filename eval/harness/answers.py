"""Scoring the answers that a language model writes in each mode.

A judge model sees the question, the reference answer and the answer, but not the mode. A verdict that is
not plainly one score is counted and left out, never guessed. A refusal scores 1 without a judge, so that
a mode gains nothing by declining hard questions. A failed call is counted and left out.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from llama_index.core.llms import LLM, ChatMessage

from alexandria_li import RAGResult
from alexandria_li.errors import LLMError
from alexandria_li.models.completion import complete
from eval.harness.metrics import bootstrap, word_overlap
from eval.harness.questions import Question

QUOTATION_STATUSES = ("verified", "found_elsewhere", "not_found")

_BASELINE = "precise"
_CITATION = re.compile(r" ?\[(\d{1,3}(?:\s*[,;–-]\s*\d{1,3})*)\]")
_SCORE = r"([1-5])(?:\.0)?(?:\s*(?:/|out of)\s*5)?(?![.,]?\d|\s*(?:[-–/]|to|or|out of)\s*\d)"
_LABELLED_SCORE = re.compile(rf"\bscore(?: is| of)?[\s:*=]*{_SCORE}", re.IGNORECASE)
_BARE_SCORE = re.compile(rf"\W*{_SCORE}\W*")
_JUDGE_PROMPT = """\
Grade an answer by comparing it with the reference answer. Ignore its length and style.

5: it gives all of the reference's reasons, and nothing that contradicts them
4: it gives the main reason, but misses a lesser one
3: it gives part of the explanation
2: it is about the right subject, but does not explain it
1: it is wrong, or gives no answer

Question: {question}

Reference answer: {reference}

Answer to grade: {answer}

Reply with "Score:" and one digit from 1 to 5."""


@dataclass(frozen=True)
class Graded:
    question: Question
    mode: str
    text: str = ""  # Without its citation marks, whose numbers would give the mode away.
    score: int | None = None
    verdict: str | None = None
    citations: int = 0
    fabricated: int = 0
    quotations: tuple[str, ...] = ()
    refused: bool = False
    warnings: tuple[str, ...] = ()
    error: str | None = None


def grade(question: Question, mode: str, result: RAGResult, judge: LLM) -> Graded:
    """Grade the result of `Library.ask`."""
    if not result.results:
        return Graded(question, mode, score=1, refused=True)
    if result.error or not result.answer:
        return Graded(question, mode, error=result.error or "The model gave no answer.")
    text = _CITATION.sub("", result.answer).strip()
    prompt = _JUDGE_PROMPT.format(question=question.text, reference=question.answer, answer=text)
    try:
        verdict, error = complete(judge, [ChatMessage(content=prompt)]).text, None
    except LLMError as failure:
        verdict, error = None, str(failure)
    cited, offered = list(cited_numbers(result.answer)), {source["number"] for source in result.citations}
    return Graded(
        question,
        mode,
        text,
        score=parse_score(verdict or ""),
        verdict=verdict,
        citations=len(cited),
        fabricated=sum(number not in offered for number in cited),
        quotations=tuple(quotation["status"] for quotation in result.quotations),
        warnings=tuple(result.warnings),
        error=error,
    )


def parse_score(verdict: str) -> int | None:
    bare = _BARE_SCORE.fullmatch(verdict)
    scores = {bare[1]} if bare else set(_LABELLED_SCORE.findall(verdict))
    return int(scores.pop()) if len(scores) == 1 else None


def cited_numbers(answer: str) -> Iterator[int]:
    """The numbers in marks such as [1], [1, 2] and [1-3]."""
    for mark in _CITATION.findall(answer):
        for part in re.split("[,;]", mark):
            ends = [int(number) for number in re.findall(r"\d+", part)]
            yield from range(min(ends), max(ends) + 1)


def summarize_answers(graded: Sequence[Graded]) -> dict[str, dict[str, Any]]:
    baseline = {each.question: each.score for each in graded if each.mode == _BASELINE}
    modes = dict.fromkeys(each.mode for each in graded)
    return {mode: _of_mode([each for each in graded if each.mode == mode], baseline) for mode in modes}


def _of_mode(graded: Sequence[Graded], baseline: dict[Question, int | None]) -> dict[str, Any]:
    written = [each for each in graded if each.text]
    scores = [each.score for each in graded if each.score]
    overlaps = [word_overlap(each.text, each.question.answer) for each in graded if each.text or each.refused]
    gains = [each.score - base for each in graded if each.score and (base := baseline.get(each.question))]
    citations = sum(each.citations for each in graded)
    quotations = Counter(status for each in graded for status in each.quotations)
    return {
        "score": bootstrap(scores)._asdict() if scores else None,
        "score_gain": bootstrap(gains)._asdict() if gains and graded[0].mode != _BASELINE else None,
        "overlap": bootstrap(overlaps)._asdict() if overlaps else None,
        "cited": sum(each.citations > 0 for each in written) / len(written) if written else None,
        "citations": citations,
        "fabricated": sum(each.fabricated for each in graded) / citations if citations else None,
        "quotations": {status: quotations[status] for status in QUOTATION_STATUSES},
        "refused": sum(each.refused for each in graded),
        "unparsable": sum(each.verdict is not None and each.score is None for each in graded),
        "failed": sum(each.error is not None for each in graded),
        "warnings": Counter(warning for each in graded for warning in each.warnings),
    }
