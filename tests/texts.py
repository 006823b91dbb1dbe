"""Made-up books whose every sentence is different, and legacy chunks."""

import random
import uuid
from dataclasses import replace

from llama_index.core.schema import QueryBundle

from alexandria_li.codec import GENERATION
from alexandria_li.nodes import Level
from alexandria_li.options import SearchOptions
from alexandria_li.retrieval.search import Searcher
from alexandria_li.stores.filters import all_of, at_level, is_empty, none_of
from alexandria_li.stores.points import Point

OYSTERS = "Why did the oysters of Marlhaven disappear?"

_SUBJECTS = [
    "The miller",
    "A sailor",
    "The old queen",
    "Her brother",
    "The council",
    "A stranger",
    "The abbot",
]
_VERBS = ["repaired", "sold", "painted", "buried", "counted", "praised", "abandoned", "measured"]
_THINGS = ["the north gate", "seven barrels", "a copper bell", "the orchard", "two maps", "the long bridge"]


def prose(sentences, seed=0):
    """About 16 tokens for each sentence, in paragraphs of five."""
    pick = random.Random(seed).choice
    lines = [f"{pick(_SUBJECTS)} {pick(_VERBS)} {pick(_THINGS)} on day {n} of year {seed}." for n in range(sentences)]
    return "\n\n".join(" ".join(lines[start : start + 5]) for start in range(0, sentences, 5))


def write_book(path, title, *chapters, front_matter=""):
    """An HTML book, or a Markdown one if that is the suffix. Each chapter is a text."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".md":
        body = "".join(f"## Part {number}\n\n{text}\n\n" for number, text in enumerate(chapters, 1))
        path.write_text(f"{front_matter}# {title}\n\n{body}", encoding="utf-8")
    else:
        paragraphs = (text.replace("\n\n", "</p><p>") for text in chapters)
        body = "".join(f"<h1>Chapter {number}</h1><p>{text}</p>" for number, text in enumerate(paragraphs, 1))
        head = f'<meta charset="utf-8"><title>{title}</title>'
        path.write_text(f'<html lang="en"><head>{head}</head><body>{body}</body></html>', encoding="utf-8")
    return path


def add_legacy(library, title, texts, author="Ann Elder"):
    vectors = library.embed_model.get_text_embedding_batch(texts)
    shared = {"book_title": title, "author": author, "domain": "history"}
    points = [
        Point(str(uuid.uuid5(uuid.NAMESPACE_OID, title + author + text)), {"text": text, **shared}, vector)
        for text, vector in zip(texts, vectors, strict=True)
    ]
    library.store.create(len(vectors[0]))
    library.store.upsert(points)


def contents(library):
    """Its points with their vectors, without what says when or by whom each was written."""
    bookkeeping = all_of(at_level(Level.LIBRARY, Level.BOOK), is_empty("revision"))
    found = library.store.scroll(none_of(bookkeeping), vectors=True)
    marks = (GENERATION, "_writer")
    return [replace(each, payload={key: each.payload[key] for key in each.payload.keys() - marks}) for each in found]


def plan_of(library, question):
    searcher, query, options = Searcher(library.store, library.embed_model), QueryBundle(question), SearchOptions()
    return searcher.plan(searcher.index(query, options), query, options)


def assert_healthy(library):
    health = library.health()
    faults = ("orphan_children", "empty_parents", "unfinished_points", "incomplete_books")
    assert not {name: health[name] for name in faults if health[name]}
