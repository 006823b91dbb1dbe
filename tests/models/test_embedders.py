import numpy as np
import pytest

from alexandria_li import AlexandriaSettings, Library, OnnxEmbedding
from alexandria_li.errors import ModelError
from alexandria_li.models.embedders import load_embedder
from tests.texts import prose, write_book

TEXTS = ["Bees swarm when the hive is crowded.", prose(12), "潮汐"]


def test_a_vector_does_not_depend_on_its_batch():
    embedder = OnnxEmbedding()
    assert embedder.get_text_embedding_batch(TEXTS) == [embedder.get_text_embedding(text) for text in TEXTS]


def test_the_whole_window_is_read():
    opening = "word " * 200
    first, second = OnnxEmbedding().get_text_embedding_batch([f"{opening} bees", f"{opening} tides"])
    assert first != second


def test_a_library_refuses_another_model(empty_library, tmp_path):
    empty_library.ingest(book := write_book(tmp_path / "a.html", "Annals", prose(10)))
    other = Library(empty_library.store, settings=AlexandriaSettings(parent_embedding_model="intfloat/e5-small-v2"))
    for action in (lambda: other.search("Why?"), lambda: other.ingest(book)):
        with pytest.raises(ModelError, match="ALEXANDRIA_EMBEDDING_MODEL=all-MiniLM-L6-v2"):
            action()


def test_onnx_agrees_with_sentence_transformers():
    huggingface = pytest.importorskip("llama_index.embeddings.huggingface")
    reference = huggingface.HuggingFaceEmbedding("sentence-transformers/all-MiniLM-L6-v2")
    expected = np.array(reference.get_text_embedding_batch(TEXTS))
    for precision, least in (("float32", 0.9999), ("int8", 0.97)):
        actual = np.array(OnnxEmbedding(precision=precision).get_text_embedding_batch(TEXTS))
        assert (actual * expected).sum(axis=1).min() > least


def test_another_model_through_the_huggingface_extra(tmp_path):
    pytest.importorskip("llama_index.embeddings.huggingface")
    embedder = load_embedder("sentence-transformers/all-MiniLM-L12-v2")
    with Library.open(tmp_path / "library", embed_model=embedder) as library:
        library.ingest(write_book(tmp_path / "a.html", "Annals", f"{prose(30)}\n\n{TEXTS[0]}"))
        result = library.search("Why do bees swarm?", limit=9, threshold=0)
    assert TEXTS[0] in result.results[0]["text"]
    assert max(len(embedder._model.tokenizer(each["text"])["input_ids"]) for each in result.results) <= 128
