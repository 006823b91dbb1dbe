"""From a pyramid's texts to its nodes and vectors."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate

from llama_index.core.base.embeddings.base import BaseEmbedding

from alexandria_li.models.embedders import window_of
from alexandria_li.models.tokens import count_tokens
from alexandria_li.models.vectors import DenseVector, Vectors, mean_direction
from alexandria_li.nodes import EXTRACTIVE, Level, Section, Summary, node_id
from alexandria_li.pyramid.shape import Block
from alexandria_li.text.sentences import split_sentences

WHOLE_BOOK = "Whole book"

_MAX_NAME_CHARACTERS = 38  # Two of them fit one breadcrumb of a citation header.


def body_in_order(sections: Iterable[Section]) -> list[Section]:
    """The sections that a pyramid covers. Notes and licences are left out, unless a book has nothing else."""
    ordered = sorted(sections, key=lambda each: (each.chapter_index, each.index))
    return [each for each in ordered if each.matter == "body"] or ordered


def summary_nodes(sections: Sequence[Section], levels: Sequence[Sequence[Block]], model: str) -> list[Summary]:
    """The apex, then each lower level in reading order."""
    book = sections[0].book
    starts = list(accumulate(map(len, levels[:1:-1]), initial=0))[::-1]
    ids = [[section.id for section in sections]] + [
        [node_id(book.revision, Level.SUMMARY, start + index) for index in range(len(level))]
        for start, level in zip(starts, levels[1:], strict=True)
    ]
    summaries: list[Summary] = []
    above: dict[str, str] = {}
    for height in range(len(levels) - 1, 0, -1):
        for own_id, block in zip(ids[height], levels[height], strict=True):
            first, last = sections[block.sections[0]], sections[block.sections[-1]]
            covers = [ids[height - 1][index] for index in block.covers]
            above |= dict.fromkeys(covers, own_id)
            summary = Summary(
                id=own_id,
                text=block.text,
                book=book,
                matter=sections[0].matter,
                token_count=count_tokens(block.text),
                height=height,
                model=model,
                is_apex=not summaries,
                index=len(summaries),
                covers=covers,
                covered_by=above.get(own_id),
                breadcrumbs=_span_trail(first, last) if summaries else [WHOLE_BOOK],
                chapter_title=first.chapter_title if summaries else WHOLE_BOOK,
                chapter_index=first.chapter_index,
                first_passage=(first.chapter_index, first.passage_range[0]),
                last_passage=(last.chapter_index, last.passage_range[1]),
            )
            summaries.append(summary)
    return summaries


def summary_vectors(
    summaries: Sequence[Summary], sections: Mapping[str, DenseVector], embed_model: BaseEmbedding
) -> dict[str, Vectors]:
    """Each summary's vector. An extract gets the mean of what it covers, and a written summary is encoded."""
    vectors: dict[str, Vectors] = {}
    for summary in reversed(summaries):
        if summary.model == EXTRACTIVE:
            below = sections if summary.height == 1 else vectors
            vectors[summary.id] = mean_direction([below[each] for each in summary.covers])
        else:
            vectors[summary.id] = embed_whole(summary.text, summary.book.language, embed_model)
    return vectors


def embed_whole(text: str, language: str, embed_model: BaseEmbedding) -> Vectors:
    """The mean over as many windows as the text needs, since an encoder drops what lies beyond one."""
    return mean_direction(embed_model.get_text_embedding_batch(list(_windows(text, language, embed_model))))


def _windows(text: str, language: str, embed_model: BaseEmbedding) -> Iterator[str]:
    window, spans = window_of(embed_model), split_sentences(text, language)
    start = used = 0
    for span, size in zip(spans, window.measure([text[a:b] for a, b in spans]), strict=True):
        if used and used + size > window.size:
            yield text[start : span.start]
            start, used = span.start, 0
        used += size
    yield text[start:]


def _span_trail(first: Section, last: Section) -> list[str]:
    """The headings that two sections share, then "from – to" where they part."""
    start, end = (
        [title for title in each.breadcrumbs or [each.chapter_title] if title != each.book.title]
        for each in (first, last)
    )
    shared: list[str] = []
    while start and end and start[0] == end[0]:
        shared.append(start.pop(0))
        end.pop(0)
    ends = [_short_name(trail) for trail in (start, end) if trail]
    return [*shared, " – ".join(ends)] if len(ends) == 2 else shared or ends


def _short_name(trail: Sequence[str]) -> str:
    """Subtitles go first when a name is too long: "Book II: The Siege" is also "Book II"."""
    name = ", ".join(trail)
    if len(name) > _MAX_NAME_CHARACTERS:
        name = ", ".join(title.partition(": ")[0] for title in trail)
    return name if len(name) <= _MAX_NAME_CHARACTERS else f"{name[: _MAX_NAME_CHARACTERS - 1].rstrip()}…"
