"""Training the network of `alexandria_li.retrieval.grammar.network`, with PyTorch."""

import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from spellchecker import SpellChecker
from torch import Tensor, nn

from alexandria_li.models.onnx import OnnxEmbedding
from alexandria_li.retrieval.grammar.cues import described
from alexandria_li.retrieval.grammar.network import STEPS_IN_ONE, UNKNOWN, Network
from eval.wordings.examples import Example, varied

_WIDTH, _BATCH, _RATE, _DECAY, _DROPOUT, _SMOOTHING = 96, 48, 6e-3, 0.05, 0.35, 0.03
_FEWEST_USES = 5  # A rarer word keeps the vector that the embedder gave it.
_BLANKED = 0.05  # Of the words, so that unknown ones do no harm.
_WEIGHTS = {"topic": 0.2}  # In the loss. It has a label for every token.
_PADDING, _NO_LABEL = "", -100


class _Model(nn.Module):
    def __init__(self, vectors: Tensor, is_learnt: Tensor, labels: Mapping[str, Sequence[str]]) -> None:
        super().__init__()
        self.given, self.is_learnt, self.learnt = vectors, is_learnt, nn.Parameter(torch.randn_like(vectors) / 20)
        self.lstm = nn.LSTM(_WIDTH, _WIDTH, 2, batch_first=True, bidirectional=True, dropout=_DROPOUT)
        self.heads = nn.ModuleDict({head: nn.Linear(2 * _WIDTH, len(each)) for head, each in labels.items()})
        self.dropout = nn.Dropout(_DROPOUT)

    def words(self, rows: Tensor) -> Tensor:
        return self.given[rows] + 4 * nn.functional.embedding(rows, self.learnt) * self.is_learnt[rows]

    def forward(self, rows: Tensor) -> dict[str, Tensor]:
        """By head, scores for the whole message and then for each token."""
        states = self.lstm(self.dropout(self.words(rows).sum(2)))[0]
        states = self.dropout(torch.cat([states.amax(1, keepdim=True), states], 1))
        return {name: head(states) for name, head in self.heads.items()}


def train(examples: Sequence[Example], labels: Mapping[str, Sequence[str]], epochs: int, more_words: int) -> Network:
    """Its vocabulary is that of the examples, and so many of the commonest English words."""
    torch.manual_seed(0)
    used, pick = (
        Counter(word for each in examples for token in each.tokens for word in described(token)),
        random.Random(0),
    )
    english = (
        word for word, _ in Counter(SpellChecker().word_frequency.dictionary).most_common(more_words) if word.isalpha()
    )
    rows = {word: row for row, word in enumerate(dict.fromkeys([_PADDING, UNKNOWN, *sorted(used), *english]))}
    is_learnt = torch.tensor([[used[word] >= _FEWEST_USES or word == UNKNOWN] for word in rows])
    model = _Model(_first_vectors(list(rows)), is_learnt, labels)
    batches = [batch for _ in range(epochs) for batch in _batches(list(varied(examples, pick)), pick)]
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _RATE, total_steps=len(batches), pct_start=0.15)
    for batch in batches:
        words = [[[*described(token), _PADDING, _PADDING][:3] for token in each.tokens] for each in batch]
        inputs = torch.tensor([[[rows[word] for word in token] for token in each] for each in words])
        inputs[..., 0][torch.rand(inputs.shape[:2]) < _BLANKED] = rows[UNKNOWN]
        optimizer.zero_grad()
        losses = [_loss(head, scores, batch, labels[head]) for head, scores in model(inputs).items()]
        torch.autograd.backward(torch.stack(losses).sum() / _BATCH)
        nn.utils.clip_grad_norm_(model.parameters(), 2)
        optimizer.step()
        schedule.step()
    arrays: dict[str, Any] = {
        name: each.half().numpy() for name, each in model.state_dict().items() if name != "learnt"
    }
    vectors = STEPS_IN_ONE * model.words(torch.arange(len(rows))).detach()
    return Network(list(rows), arrays | {"words": vectors.round().clip(-127, 127).char().numpy()})


def _first_vectors(vocabulary: Sequence[str]) -> Tensor:
    """The embedder's, cut to their main components. By these a word that no example has is read like its kin."""
    vectors = np.array(OnnxEmbedding().get_text_embedding_batch(list(vocabulary)))
    vectors -= vectors.mean(axis=0)
    vectors = vectors @ np.linalg.svd(vectors, full_matrices=False)[2][:_WIDTH].T
    return torch.tensor(vectors / vectors.std() * [[word[:1] not in "<"] for word in vocabulary]).float()


def _batches(examples: Sequence[Example], pick: random.Random) -> list[list[Example]]:
    by_length = defaultdict(list)
    for example in pick.sample(examples, len(examples)):
        by_length[len(example.row)].append(example)
    batches = [each[at : at + _BATCH] for each in by_length.values() for at in range(0, len(each), _BATCH)]
    return pick.sample(batches, len(batches))


def _loss(head: str, scores: Tensor, batch: Sequence[Example], labels: Sequence[str]) -> Tensor:
    given = (each for example in batch for each in (example.labels, *(own for _, own in example.row)))
    wanted = torch.tensor([labels.index(each[head]) if head in each else _NO_LABEL for each in given])
    loss = nn.functional.cross_entropy(scores.flatten(0, 1), wanted, reduction="sum", label_smoothing=_SMOOTHING)
    return _WEIGHTS.get(head, 1) * loss
