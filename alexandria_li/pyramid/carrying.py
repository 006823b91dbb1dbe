"""Summaries and written abstracts, carried from a stored book to its new revision wherever they are still true."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from alexandria_li.models.tokens import count_tokens
from alexandria_li.models.vectors import DenseVector, mean_direction
from alexandria_li.nodes import EXTRACTIVE, Abstract, Level, ManifestEntry, Passage, Section, Summary
from alexandria_li.parsers.editorial import editorial_parts
from alexandria_li.pyramid.extraction import Extractor
from alexandria_li.pyramid.shape import Block, block_over, blocks_of, grouped, grow, possible_groups
from alexandria_li.pyramid.summaries import body_in_order, summary_nodes
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import of_book
from alexandria_li.stores.points import Point, to_point

_Key = tuple[int, tuple[str, ...]]  # A summary's height, and the texts of the sections under it.
_LINE_OR_SENTENCE = re.compile(r"\n|(?<=[.!?。]) ")


class _Pyramid(NamedTuple):
    levels: list[list[Block]]
    sources: Mapping[tuple[int, Block], Point]  # By height and block, the stored summary that it takes over.


def carried_over(
    store: PointStore, earlier: ManifestEntry, entry: ManifestEntry, points: Sequence[Point]
) -> list[Point]:
    """The new revision's points, with a pyramid and abstracts if the earlier one has them.

    A summary of text that has changed gives way to an extract, which costs no call and no embedding. If the file
    is the same and was only read or cut in another way, every summary still holds, and moves to the new sections.
    """
    if not earlier.summary_model:
        return list(points)
    with store.session():
        levels = (Level.SECTION, Level.ABSTRACT, Level.SUMMARY, Level.PASSAGE)
        stored = [point for level in levels for point in store.scroll(of_book(earlier.book, level), vectors=True)]
    old, new = _sections(stored), _sections(points)
    kept = {point.id: point for point in (*points, *_abstracts(stored, old, points, new))}
    is_same_file = earlier.content_hash is not None and earlier.content_hash == entry.content_hash
    pyramid = _moved(stored, old, new) if is_same_file else None
    return [*kept.values(), *(_points(pyramid or _regrown(stored, old, new), points, new) if new else ())]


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


def _regrown(stored: Sequence[Point], old: Sequence[Section], new: Sequence[Section]) -> _Pyramid:
    keeper = _Keeper(_summaries(stored, old), new)
    levels = grow([section.text for section in new], keeper)
    heights = ((height, block) for height, level in enumerate(levels) for block in level)
    return _Pyramid(
        levels, {(height, block): point for height, block in heights if (point := keeper.stored(height, block))}
    )


def _moved(stored: Sequence[Point], old: Sequence[Section], new: Sequence[Section]) -> _Pyramid | None:
    """The stored pyramid over the new sections. A summary goes only if none of its text is among them."""
    summaries = {node.id: (node, point) for point in stored if isinstance(node := point.node(), Summary)}
    above = {below: node.id for node, _ in summaries.values() for below in node.covers}
    owners = _counterparts(old, new)
    if not owners or not summaries or not all(owner in above for owner in owners):
        return None
    levels = [blocks_of([section.text for section in new])]
    sources: dict[tuple[int, Block], Point] = {}
    while owners[0] in above:
        runs = [(key, [at for at, _ in run]) for key, run in groupby(enumerate(owners), lambda each: above[each[1]])]
        level = [block_over(levels[-1], range(run[0], run[-1] + 1), summaries[key][0].text) for key, run in runs]
        sources |= {(len(levels), block): summaries[key][1] for block, (key, _) in zip(level, runs, strict=True)}
        levels.append(level)
        owners = [key for key, _ in runs]
    return _Pyramid(levels, sources)


def _counterparts(old: Sequence[Section], new: Sequence[Section]) -> list[str]:
    """For each new section, the id of the old one that has most of its lines. They keep their order."""
    homes = defaultdict[str, list[int]](list)
    for index, section in enumerate(old):
        for line in _lines(section):
            homes[line].append(index)
    found = [0]
    for section in new if old else ():
        votes = Counter[int]()
        for line in _lines(section):
            if len(homes[line]) == 1 and homes[line][0] >= found[-1]:
                votes[homes[line][0]] += len(line)
        found.append(max(votes, key=votes.__getitem__, default=found[-1]))
    return [old[index].id for index in found[1:]]


def _lines(section: Section) -> set[str]:
    return {" ".join(line.split()) for line in _LINE_OR_SENTENCE.split(section.text)}


def _points(pyramid: _Pyramid, points: Sequence[Point], sections: Sequence[Section]) -> Iterator[Point]:
    blocks = [block for level in pyramid.levels[:0:-1] for block in level]  # In the order of their nodes.
    summaries = summary_nodes(sections, pyramid.levels, EXTRACTIVE)
    vectors: dict[str, DenseVector] = {point.id: point.dense for point in points if point.dense is not None}
    for summary, block in reversed(list(zip(summaries, blocks, strict=True))):
        vectors[summary.id] = mean_direction([vectors[each] for each in summary.covers])
        if (point := pyramid.sources.get((summary.height, block))) and isinstance(was := point.node(), Summary):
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
