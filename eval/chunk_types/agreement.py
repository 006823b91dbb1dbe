"""How often `chunk_type` agrees with 100 model-labelled sections.

    python eval/chunk_types/agreement.py CORPUS_FOLDER

The sections in labels.jsonl were drawn with seed 0: a book at random from the 29 EPUBs that have 20 or
more body sections, then one of its sections. A language model read and labelled each without seeing the
classifier's answer, and the rules were made on other sections. Do not tune them on these.
"""

import argparse
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from alexandria_li.parsers.chunk_types import CHUNK_TYPES, chunk_type
from alexandria_li.readers import read_book

LABELS = Path(__file__).with_name("labels.jsonl")


class Reference(NamedTuple):
    """Finds a section by its letters alone, whatever a reader does to offsets, spaces and note numbers."""

    file: str
    opening: str
    closing: str
    letters: int
    label: str


class Verdict(NamedTuple):
    language: str
    label: str
    predicted: str


def find_sections(text: str, references: Sequence[Reference]) -> Iterator[str]:
    offsets = [offset for offset, character in enumerate(text) if character.isalpha()]
    letters = _letters(text)
    for reference in references:
        starts = [match.start() for match in re.finditer(_letters(reference.opening), letters)]
        ends = [match.end() for match in re.finditer(_letters(reference.closing), letters)]
        candidates = [(abs(end - start - reference.letters), start, end) for start in starts for end in ends]
        if not candidates or min(candidates)[0] > reference.letters / 10:
            raise SystemExit(f"{reference.file} has no section that opens with {reference.opening!r}.")
        _, first, stop = min(candidates)
        start, end = offsets[first], offsets[stop - 1] + 1
        while start and text[start - 1] in "“‘\"'«„「—- ":
            start -= 1
        while end < len(text) and not (text[end].isalnum() or text[end].isspace()):
            end += 1
        yield text[start:end]


def judge(corpus: Path) -> Iterator[Verdict]:
    by_file: dict[str, list[Reference]] = defaultdict(list)
    for line in LABELS.read_text(encoding="utf-8").splitlines():
        reference = Reference(**json.loads(line))
        by_file[reference.file].append(reference)
    for file, references in by_file.items():
        book = read_book(corpus / file)
        for reference, section in zip(references, find_sections(book.text, references), strict=True):
            yield Verdict(book.language, reference.label, chunk_type(section, book.language))


def summary(name: str, verdicts: Sequence[Verdict]) -> str:
    agreed = sum(verdict.label == verdict.predicted for verdict in verdicts)
    [(commonest, count)] = Counter(verdict.label for verdict in verdicts).most_common(1)
    total = len(verdicts)
    return f"{name}: {agreed} of {total} agree ({agreed / total:.0%}); always {commonest}: {count / total:.0%}"


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text))


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare chunk_type with the model-labelled sections.")
    parser.add_argument("corpus", type=Path, help="the folder that holds the files named in labels.jsonl")
    verdicts = list(judge(parser.parse_args().corpus))
    print(summary("All", verdicts))
    print(summary("English", [verdict for verdict in verdicts if verdict.language == "en"]))
    print(summary("Other languages", [verdict for verdict in verdicts if verdict.language != "en"]))
    for label in CHUNK_TYPES:
        answers = Counter(verdict.predicted for verdict in verdicts if verdict.label == label)
        print(f"  {label:<12}{answers.total():>3} labelled; classified as {dict(answers.most_common())}")


if __name__ == "__main__":
    main()
