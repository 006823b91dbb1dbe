"""Summaries and written abstracts, carried from a stored book to its new revision wherever they are still true."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from alexandria_li.models.tokens import count_tokens
from alexandria_li.models.vectors import DenseVector, mean_direction
from alexandria_li.nodes import EXTRACTIVE, Abstract, Level, ManifestEntry, Passage, Section, Summary
from alexandria_li.parsers.editorial import editorial_parts
from alexandria_li.pyramid.extraction import Extractor
from alexandria_li.pyramid.shape import Block, block_over, grouped, grow, possible_groups
from alexandria_li.pyramid.summaries import body_in_order, summary_nodes
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import of_book
from alexandria_li.stores.points import Point, to_point

_Key = tuple[int, tuple[str, ...]]  # A summary's height, and the texts of the sections under it.


def carried_over(store: PointStore, earlier: ManifestEntry, points: Sequence[Point]) -> list[Point]:
    """The new revision's points, with a pyramid and abstracts if the earlier one has them.

    A summary of text that has changed gives way to an extract, which costs no call and no embedding.
    """
    if not earlier.summary_model:
        return list(points)
    with store.session():
        levels = (Level.SECTION, Level.ABSTRACT, Level.SUMMARY, Level.PASSAGE)
        stored = [point for level in levels for point in store.scroll(of_book(earlier.book, level), vectors=True)]
    old, new = _sections(stored), _sections(points)
    kept = {point.id: point for point in (*points, *_abstracts(stored, old, points, new))}
    return [*kept.values(), *(_pyramid(_summaries(stored, old), points, new) if new else ())]


def _sections(points: Sequence[Point]) -> list[Section]:
    """The sections that a pyramid covers, each with its whole text, which its passages hold."""
    nodes = [point.node() for point in points]
    texts: defaultdict[str | None, list[str]] = defaultdict(list)
    for passage in sorted((node for node in nodes if isinstance(node, Passage)), key=lambda each: each.address):
        texts[passage.section_id].append(passage.text)
    return body_in_order(replace(node, text="".join(texts[node.id])) for node in nodes if isinstance(node, Section))


def _wording(section: Section) -> str:
    return " ".join(section.text.split())


def _summaries(stored: Sequence[Point], sections: Sequence[Section]) -> dict[_Key, Point]:
    texts = {section.id: (_wording(section),) for section in sections}
    under: dict[str, tuple[str, ...]] = dict(texts)
    known = {}
    summaries = [(node, point) for point in stored if isinstance(node := point.node(), Summary)]
    for summary, point in sorted(summaries, key=lambda pair: pair[0].height):
        under[summary.id] = tuple(text for below in summary.covers for text in under.get(below, ("",)))
        known[summary.height, under[summary.id]] = point
    return known


class _Keeper:
    """A pyramid's writer that takes the summaries there are, and makes extracts for the rest."""

    model = EXTRACTIVE

    def __init__(self, known: Mapping[_Key, Point], sections: Sequence[Section]) -> None:
        self._known, self._wordings, self._height = known, tuple(map(_wording, sections)), 0
        texts = [section.text for section in sections]
        self._extractor = Extractor(texts, sections[0].book.language, editorial_parts(sections))

    def stored(self, height: int, block: Block) -> Point | None:
        return self._known.get((height, self._wordings[block.sections.start : block.sections.stop]))

    def write_level(self, below: Sequence[Block]) -> list[Block]:
        self._height += 1
        found = {group: self.stored(self._height, block_over(below, group)) for group in possible_groups(len(below))}
        kept = {group: point.node().text for group, point in found.items() if point}
        return [
            block_over(below, group, kept.get(group) or self._extractor.summary(below, group))
            for group in grouped(len(below), kept)
        ]


def _pyramid(known: Mapping[_Key, Point], points: Sequence[Point], sections: Sequence[Section]) -> Iterator[Point]:
    keeper = _Keeper(known, sections)
    levels = grow([section.text for section in sections], keeper)
    blocks = [block for level in levels[:0:-1] for block in level]  # In the order of their nodes.
    vectors: dict[str, DenseVector] = {point.id: point.dense for point in points if point.dense is not None}
    for summary, block in reversed(list(zip(summary_nodes(sections, levels, EXTRACTIVE), blocks, strict=True))):
        vectors[summary.id] = mean_direction([vectors[each] for each in summary.covers])
        if (point := keeper.stored(summary.height, block)) and isinstance(was := point.node(), Summary):
            summary = replace(summary, model=was.model)
            vectors[summary.id] = vectors[summary.id] if point.dense is None else point.dense
        yield to_point(summary, vectors[summary.id])


def _abstracts(
    stored: Sequence[Point], old: Sequence[Section], points: Sequence[Point], new: Sequence[Section]
) -> Iterator[Point]:
    """The new points of the unchanged sections whose abstracts a model wrote."""
    written = {_wording(section): section for section in old if section.abstract_model}
    sources = {section.id: source for section in new if (source := written.get(_wording(section)))}
    twins = {node.section_id: point for point in stored if isinstance(node := point.node(), Abstract)}
    whole, vectors = {section.id: section for section in new}, {point.id: point.dense for point in points}
    for node in (point.node() for point in points) if sources else ():
        if source := sources.get(node.id):
            section = replace(whole[node.id], abstract=source.abstract, abstract_model=source.abstract_model)
            yield to_point(section, vectors[node.id])
        elif isinstance(node, Abstract) and (source := sources.get(node.section_id)) and source.id in twins:
            text, model = source.abstract, source.abstract_model
            twin = replace(node, text=text, token_count=count_tokens(text), abstract_model=model)
            yield to_point(twin, twins[source.id].dense)
