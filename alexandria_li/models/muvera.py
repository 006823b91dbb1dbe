"""MUVERA (Dhulipala and others, 2024): one vector for many, whose dot product with a question's is near their MaxSim.

Random hyperplanes cut the space into buckets. A question adds up its tokens in each bucket and a passage averages
its own, so each of the question's tokens meets the passage's tokens that are like it. This is repeated with other
hyperplanes. The paper projects each repetition at random; here each takes its own slice of the coordinates. What
all of a passage's tokens have in common, which is much in a sentence encoder, is then scored without any noise.

Stored encodings depend on every number here.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from alexandria_li.models.vectors import Vectors, unit

_PLANES, _SLICE = 3, 8
_BUCKETS = 1 << _PLANES
_SEED = 0


def encoding_size(dimension: int) -> int:
    return dimension // _SLICE * _SLICE * _BUCKETS


def encode_question(tokens: Vectors) -> Vectors:
    slices, distances = _bucketed(tokens)
    return np.asarray((distances == 0).astype(np.float32) @ slices / len(tokens)).ravel()


def encode_passage(tokens: Vectors) -> Vectors:
    """Each bucket's mean is at length 1, as its tokens are. An empty bucket takes the tokens of the nearest ones."""
    slices, distances = _bucketed(tokens)
    members = (distances == distances.min(axis=2, keepdims=True)).astype(np.float32)
    lengths = np.linalg.norm(members.reshape(-1, len(tokens)) @ unit(tokens), axis=1)
    return np.asarray(members @ slices / lengths.reshape(len(members), -1, 1)).ravel()


def _bucketed(tokens: Vectors) -> tuple[Vectors, NDArray[np.int8]]:
    """By repetition: each token's slice, and how many hyperplanes lie between each bucket and each token."""
    tokens, repetitions = unit(tokens), tokens.shape[1] // _SLICE
    sides = tokens @ _hyperplanes(tokens.shape[1]) > 0
    buckets = sides.astype(np.int64) @ (1 << np.arange(_PLANES))
    slices = tokens[:, : repetitions * _SLICE].reshape(len(tokens), repetitions, _SLICE)
    return slices.transpose(1, 0, 2), _distances()[buckets].transpose(0, 2, 1)


@cache
def _hyperplanes(dimension: int) -> Vectors:
    # NumPy promises that this older generator will never change.
    return np.random.RandomState(_SEED).standard_normal((dimension // _SLICE, dimension, _PLANES)).astype(np.float32)


@cache
def _distances() -> NDArray[np.int8]:
    buckets = range(_BUCKETS)
    return np.array([[(one ^ other).bit_count() for other in buckets] for one in buckets], np.int8)
