"""From a book's nodes to its manifest entry. Pure functions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from alexandria_li.nodes import Chapter, ManifestEntry, Node, Passage, Section, Summary

BIN_TOKENS, BINS = 100, 16  # Of an entry's `section_sizes`. The last bin takes all that are larger.


def describe(nodes: Sequence[Node], **known: Any) -> ManifestEntry:
    """The entry for a book's nodes, among which its chapters may stand for its passages."""
    chapters = [node for node in nodes if isinstance(node, Chapter)]
    sections = [node for node in nodes if isinstance(node, Section)]
    passages = [node for node in nodes if isinstance(node, Passage)]
    summaries = [node for node in nodes if isinstance(node, Summary)]
    bins = Counter(min(section.token_count // BIN_TOKENS, BINS - 1) for section in sections)
    entry = ManifestEntry(
        book=nodes[0].book,
        hierarchy_enabled=bool(chapters),
        token_count=sum(node.token_count for node in passages or chapters),
        chapter_count=len(chapters),
        section_count=len(sections),
        passage_count=len(passages) or sum(chapter.passage_count for chapter in chapters),
        section_sizes=[bins[index] for index in range(BINS)],
        works=_works(passages) or None,
        is_runbook=any(chapter.is_runbook for chapter in chapters),
        summary_model=summaries[0].model if summaries else None,
        summary_levels=pyramid_levels(summaries) if summaries else None,
    )
    return replace(entry, **known)


def _works(passages: Sequence[Passage]) -> list[list[Any]]:
    of_works = sorted((each for each in passages if each.work), key=lambda each: each.address)
    runs = [(title, list(own)) for title, own in groupby(of_works, key=lambda each: each.work)]
    return [[title, list(own[0].address), list(own[-1].address)] for title, own in runs]


def describe_pipeline_book(nodes: Sequence[Node]) -> ManifestEntry:
    """The entry for nodes that came with none. It is the same whether or not passages are among them."""
    has_chapters = any(isinstance(node, Chapter) for node in nodes)
    return describe([each for each in nodes if not (has_chapters and isinstance(each, Passage))], stored_by="pipeline")


def pyramid_levels(summaries: Sequence[Summary]) -> list[int]:
    """How many nodes each level of a pyramid has, sections first."""
    sizes = Counter(summary.height for summary in summaries)
    return [sum(len(each.covers) for each in summaries if each.height == 1), *(sizes[each] for each in sorted(sizes))]
