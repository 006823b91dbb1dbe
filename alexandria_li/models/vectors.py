"""Dense vectors. Pure functions."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

Vectors = NDArray[np.float32]  # One vector, or one in each row.
DenseVector = Sequence[float] | Vectors


def unit(vectors: ArrayLike) -> Vectors:
    """The vector, or each row, at length 1. A zero stays zero."""
    array = np.asarray(vectors, np.float32)
    return np.asarray(array / np.linalg.norm(array, axis=-1, keepdims=True).clip(min=1e-12), np.float32)


def mean_direction(vectors: Sequence[DenseVector] | Vectors) -> Vectors:
    """The mean of the vectors, at length 1."""
    return unit(np.asarray(vectors, np.float32).mean(axis=0))


def dots(first: Vectors, second: Vectors) -> Vectors:
    """Each row of the first with each row of the second.

    `@` would wake BLAS's threads, which on a busy machine takes ten times as long as a product of this size.
    """
    return np.asarray(np.einsum("ik,jk->ij", first, second))
