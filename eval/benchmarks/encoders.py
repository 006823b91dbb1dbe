"""The default model on other CPU runtimes: word pieces a second on one core, and how well the vectors agree.

Those runtimes are no dependencies. OpenVINO's would bring its telemetry, so install them without theirs:

    pip install onnx ctranslate2 && pip install --no-deps openvino
"""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnxruntime

from alexandria_li import OnnxEmbedding
from alexandria_li.models.hub import model_file
from alexandria_li.models.vectors import Vectors, mean_direction
from alexandria_li.models.window import load_tokenizer
from alexandria_li.settings import DEFAULT_EMBEDDING_MODEL
from eval.benchmarks.measuring import Figures, command, files_in, passages_of, report

Encoder = Callable[[list[int]], Vectors]  # From a text's word pieces to a vector for each.

_INT8, _FLOAT32 = "onnx/model_quantized.onnx", "onnx/model.onnx"
_HEADS, _WIDTH = 12, 384


def _weights(name: str) -> str:
    return str(model_file(f"Xenova/{DEFAULT_EMBEDDING_MODEL}", name))


def _feed(pieces: list[int]) -> dict[str, Any]:
    ids = np.array([pieces], np.int64)
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}


def _session(file: str) -> Encoder:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    return lambda pieces: session.run(None, _feed(pieces))[0][0]


def _onnx_runtime(_: Path, weights: str) -> Encoder:
    return _session(_weights(weights))


def _fused(scratch: Path) -> Encoder:
    """Attention can only be fused in the float32 graph, which is then quantised again."""
    from onnx import TensorProto
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    model = optimize_model(_weights(_FLOAT32), "bert", _HEADS, _WIDTH, opt_level=0)
    assert model.get_fused_operator_statistics()["Attention"]
    model.save_model_to_file(str(fused := scratch / "fused.onnx"))
    options = {"DefaultTensorType": TensorProto.FLOAT}
    quantize_dynamic(fused, int8 := scratch / "int8.onnx", per_channel=True, reduce_range=True, extra_options=options)
    return _session(str(int8))


def _openvino(_: Path, weights: str) -> Encoder:
    import openvino

    model = openvino.Core().compile_model(_weights(weights), "CPU", {"INFERENCE_NUM_THREADS": 1})
    return lambda pieces: model(_feed(pieces))[0][0]


def _ctranslate2(scratch: Path) -> Encoder:
    import ctranslate2

    converter = ctranslate2.converters.TransformersConverter(f"sentence-transformers/{DEFAULT_EMBEDDING_MODEL}")
    folder = converter.convert(str(scratch / "ctranslate2"), quantization="int8")
    encoder = ctranslate2.Encoder(folder, compute_type="int8", intra_threads=1)
    return lambda pieces: np.array(encoder.forward_batch([pieces]).last_hidden_state)[0]


RUNTIMES: dict[str, Callable[[Path], Encoder]] = {
    "onnxruntime-int8": partial(_onnx_runtime, weights=_INT8),  # The one in use.
    "onnxruntime-float32": partial(_onnx_runtime, weights=_FLOAT32),
    "onnxruntime-fused-int8": _fused,
    "openvino-int8": partial(_openvino, weights=_INT8),
    "openvino-float32": partial(_openvino, weights=_FLOAT32),
    "ctranslate2-int8": _ctranslate2,
}


def compare(texts: Sequence[str], names: Sequence[str], rounds: int) -> Figures:
    """Runtimes take turns, so that a busy spell does not fall on one of them. Speeds are over the first one's."""
    embedder = OnnxEmbedding(device="cpu")
    stored = np.array(embedder.get_text_embedding_batch(list(texts)), np.float32)
    tokenizer = load_tokenizer(embedder.tokenizer_file, embedder.max_length)
    pieces = [encoding.ids for encoding in tokenizer.encode_batch_fast(list(texts))]
    times: dict[str, list[float]] = {name: [] for name in names}
    with TemporaryDirectory() as scratch:
        encoders = {name: RUNTIMES[name](Path(scratch)) for name in names}
        vectors = {}
        for name in [*names] * rounds:
            started = time.perf_counter()
            vectors[name] = np.array([mean_direction(encoders[name](each)) for each in pieces])
            times[name].append(time.perf_counter() - started)

    def figures(name: str) -> Figures:
        cosines = (vectors[name] * stored).sum(axis=1)
        return {
            "pieces_a_second": round(sum(map(len, pieces)) / median(times[name])),
            "speed": round(median(times[names[0]]) / median(times[name]), 2),
            "mean_cosine": round(float(cosines.mean()), 4),
            "least_cosine": round(float(cosines.min()), 4),
        }

    return {"passages": len(texts), **{name: figures(name) for name in names}}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command("encoders", __doc__)
    parser.add_argument("books", type=Path, nargs="+", help="files, or folders of them")
    parser.add_argument("--only", nargs="+", choices=list(RUNTIMES), default=list(RUNTIMES))
    parser.add_argument("--passages", type=int, default=100, help="how many to embed, from all through the books")
    parser.add_argument("--rounds", type=int, choices=range(1, 10), default=3, metavar="1-9")
    given = parser.parse_args(arguments)

    def measure() -> Figures:
        texts = [text for file in files_in(given.books) for text in passages_of(file)]
        return compare(texts[:: max(len(texts) // given.passages, 1)][: given.passages], given.only, given.rounds)

    report(given.out, measure)


if __name__ == "__main__":
    main()
