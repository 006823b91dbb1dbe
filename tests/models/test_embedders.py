import json
import shutil

import numpy as np
import pytest

from alexandria_li import AlexandriaSettings, Library, OnnxEmbedding
from alexandria_li.errors import ModelError
from alexandria_li.models.embedders import load_embedder, window_of
from alexandria_li.models.hub import model_file
from alexandria_li.models.vectors import unit
from tests.texts import prose, write_book

pytestmark = pytest.mark.slow

PROMPTS = "config_sentence_transformers.json"
CLS = {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}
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


def onnx_folder(folder, **files):
    """The default model's weights under another name, with these settings files."""
    for name in ("tokenizer.json", "onnx/model_quantized.onnx"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(model_file("Xenova/all-MiniLM-L6-v2", name), folder / name)
    names = {"pooling": "1_Pooling/config.json", "length": "sentence_bert_config.json", "prompts": PROMPTS}
    for key, content in files.items():
        (folder / names[key]).parent.mkdir(exist_ok=True)
        (folder / names[key]).write_text(json.dumps(content))
    return str(folder)


def test_an_onnx_folder_gets_its_own_prompts_pooling_and_length(tmp_path):
    prompts = {"prompts": {"query": "find: ", "document": "text: "}}
    own = load_embedder(onnx_folder(tmp_path / "own", pooling=CLS, length={"max_seq_length": 64}, prompts=prompts))
    for vector, prompt in ((own.get_query_embedding("bees"), "find: "), (own.get_text_embedding("bees"), "text: ")):
        assert vector == pytest.approx(unit(OnnxEmbedding().token_vectors([f"{prompt}bees"])[0][0]))
    assert window_of(own).size == 60


def test_an_unknown_pooling_is_refused_by_name(tmp_path):
    with pytest.raises(ModelError, match=r"last-one.*lasttoken"):
        load_embedder(onnx_folder(tmp_path / "last-one", pooling={"pooling_mode_lasttoken": True}))


def test_a_library_keeps_the_way_that_it_was_embedded_and_refuses_a_namesake(tmp_path):
    model = onnx_folder(tmp_path / "model", pooling=CLS)
    with Library.open(tmp_path / "library", embed_model=OnnxEmbedding(model_name=model)) as library:
        library.ingest(write_book(tmp_path / "a.html", "Annals", TEXTS[0]))
        again = Library(library.store, settings=AlexandriaSettings(parent_embedding_model=model))
        assert again.embed_model.pooling == "mean" and again.search("Why do bees swarm?").results
        namesake = load_embedder(onnx_folder(tmp_path / "other" / "model", pooling=CLS))
        with pytest.raises(ModelError, match="another model"):
            Library(library.store, embed_model=namesake).search("Why do bees swarm?")


def test_a_sentence_transformer_gets_its_own_prompts(tmp_path):
    pytest.importorskip("llama_index.embeddings.huggingface")
    plain = load_embedder("sentence-transformers/all-MiniLM-L12-v2")
    plain._model.save(str(tmp_path))
    settings = json.loads((tmp_path / PROMPTS).read_text()) | {"prompts": {"query": "find: ", "document": "text: "}}
    (tmp_path / PROMPTS).write_text(json.dumps(settings))
    own = load_embedder(str(tmp_path))
    assert own.get_query_embedding("bees") == pytest.approx(plain.get_text_embedding("find: bees"), abs=1e-5)
    assert own.get_text_embedding("bees") == pytest.approx(plain.get_text_embedding("text: bees"), abs=1e-5)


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
