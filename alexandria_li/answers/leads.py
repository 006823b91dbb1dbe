"""With no model to write an answer, each source leads with its sentences that best answer the question."""

from functools import cache

import numpy as np
from llama_index.core.base.embeddings.base import BaseEmbedding

from alexandria_li.answers.result import RAGResult
from alexandria_li.models.vectors import Vectors, unit
from alexandria_li.retrieval.grammar.intent import Kind
from alexandria_li.retrieval.plan import Part
from alexandria_li.retrieval.search import Outcome
from alexandria_li.retrieval.wording import coverage
from alexandria_li.text.keywords import query_terms, terms_in_order
from alexandria_li.text.sentences import split_sentences

_SOURCES_WITH_LEADS = 6
_MATCHES_READ = 2  # Of each source.
_ENOUGH_CHARACTERS = 220
_WORDS_WEIGHT = 0.2


def add_leads(result: RAGResult, outcome: Outcome, embed_model: BaseEmbedding) -> None:
    """Fill in the `lead` of the best sources. A procedure or a place that was asked for is read from its start."""
    procedures = {chapter["id"] for chapter in result.parent_chunks if chapter.get("is_runbook")}
    vector_of = cache(lambda topic: unit(embed_model.get_query_embedding(topic)))
    for citation in result.citations[:_SOURCES_WITH_LEADS]:
        found = zip(result.results, outcome.expansion.parts, strict=True)
        matches = [(each["text"], part) for each, part in found if each["citation"] == citation["number"]]
        part = matches[0][1] if matches else None
        if (
            part
            and part.kind in (Kind.PASSAGES, Kind.THREAD, Kind.WHICH_BOOKS)
            and not citation["lead"]
            and citation["parent_id"] not in procedures
        ):
            texts = [text for text, _ in matches[:_MATCHES_READ] if text.strip() in citation["text"]]
            citation["lead"] = best_sentences(texts or [citation["text"]], part, vector_of(part.topic), embed_model)


def best_sentences(texts: list[str], part: Part, topic: Vectors, embed_model: BaseEmbedding) -> str:
    """The best sentence, and those after it until it says enough."""
    spans = [(text, span) for text in texts for span in split_sentences(text) if text[span.start : span.end].strip()]
    sentences = [text[start:end] for text, (start, end) in spans]
    if not sentences:
        return ""
    cosines = unit(embed_model.get_text_embedding_batch(sentences)) @ topic
    terms = query_terms(part.query, ())
    shares = np.array([coverage(terms, set(terms_in_order(each, "en"))) for each in sentences])
    fullness = np.minimum([4 * len(each) / _ENOUGH_CHARACTERS for each in sentences], 1)  # A heading answers nothing.
    text, (start, end) = spans[int(np.argmax((cosines + _WORDS_WEIGHT * shares) * fullness))]
    for other, span in spans:
        if other is text and span.start == end and end - start < _ENOUGH_CHARACTERS:
            end = span.end
    return text[start:end].strip()
