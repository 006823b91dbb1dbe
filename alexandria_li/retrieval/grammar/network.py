"""A small bidirectional LSTM that labels a message and each of its tokens. NumPy runs it in a millisecond or two."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from alexandria_li.models.vectors import dots

UNKNOWN = "<unknown>"
STEPS_IN_ONE = 16  # Word vectors are stored as whole numbers.

_Array = NDArray[np.float32]


@dataclass(frozen=True)
class Network:
    vocabulary: Sequence[str]
    arrays: Mapping[str, _Array]  # "words", and the layers' weights under PyTorch's names.

    def states(self, tokens: Sequence[Sequence[str]]) -> _Array:
        """A row for each token, which is given as the words that describe it."""
        rows = ([self._rows.get(word, self._rows[UNKNOWN]) for word in token] for token in tokens)
        states = np.array([self.arrays["words"][each].sum(axis=0) / STEPS_IN_ONE for each in rows], np.float32)
        for layer in ("l0", "l1"):
            states = np.hstack([self._run(layer, states), self._run(f"{layer}_reverse", states[::-1])[::-1]])
        return states

    def scores(self, head: str, state: _Array) -> _Array:
        return self.arrays[f"heads.{head}.weight"] @ state + self.arrays[f"heads.{head}.bias"]

    def _run(self, layer: str, inputs: _Array) -> _Array:
        names = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        of_input, of_state, *biases = (self.arrays[f"lstm.{name}_{layer}"] for name in names)
        states, cell = [np.zeros(of_state.shape[1], np.float32)], 0.0
        for row in dots(inputs, of_input) + sum(biases):
            gates = (row + of_state @ states[-1]).reshape(4, -1)
            keep, forget, _, show = (1 + np.tanh(gates / 2)) / 2  # The logistic function.
            cell = forget * cell + keep * np.tanh(gates[2])
            states.append(show * np.tanh(cell))
        return np.array(states[1:])

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.vocabulary)}
