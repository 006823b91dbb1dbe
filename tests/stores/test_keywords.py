"""Keyword vectors that are made word by word are those that Qdrant's analyser makes of a whole text."""

import pytest
import qdrant_edge as edge
from hypothesis import given, settings
from hypothesis import strategies as st

from alexandria_li.nodes import Level
from alexandria_li.text import keywords

_PIECES = [
    *" \n\t\xa0.,'’-—_/“1²é山川", " ", " ", "the", "The", "running", "ran", "Runs", "ÜBER", "Straße", "đak", "ΟΔΟΙ",
    "naïve", "हिन्दी", "1,812", "čitačima", "e\u0301",
]  # fmt: skip


@pytest.mark.parametrize("language", ["en", "de", "hr", "zh"])
@settings(max_examples=150)
@given(st.lists(st.sampled_from(_PIECES), max_size=30).map("".join))
def test_a_texts_vector_is_the_analysers(language, text):
    name = keywords.analyser_name(language)
    unstemmed = {"stemmer": edge.DisabledStemmer(), "stopwords": edge.StopwordsSet(), "ascii_folding": True}
    options = {"avg_len": 65, "language": name} if keywords.has_stop_words(language) else {"avg_len": 130, **unstemmed}
    prepared = keywords._prepare(keywords._spaced(text), name)
    theirs = edge.Bm25(edge.Bm25Config(k=0.7, **options)).embed_document(prepared)
    ours = keywords.document_vector(text, Level.PASSAGE, language)
    assert dict(zip(*ours, strict=True)) == pytest.approx(dict(zip(theirs.indices, theirs.values, strict=True)))
