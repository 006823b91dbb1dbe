"""Late interaction from the passages' stored MUVERA encodings: it finds candidates, and embeds no passage."""

from collections.abc import Mapping

from alexandria_li.models.muvera import encode_question
from alexandria_li.models.onnx import OnnxEmbedding
from alexandria_li.nodes import Level
from alexandria_li.retrieval.candidates import PLACE_FIELDS, Candidates
from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.stages.reranking import DEFAULT_CANDIDATES
from alexandria_li.retrieval.stages.scores import blend
from alexandria_li.stores.filters import Filter, all_of, at_level, has_id
from alexandria_li.stores.points import MUVERA, Search

_FOUND = 10  # Candidates of its own, beside the best by vote.
_WEIGHT = 0.5  # Against the vote.


def with_late_interaction(
    index: Index, question: str, where: Filter, found: Candidates, votes: Mapping[str, float]
) -> dict[str, float] | None:
    """The votes handed out in a new order, best first. None if a leading passage has no encoding."""
    if not (index.store.has_muvera and isinstance(index.embed_model, OnnxEmbedding)):
        return None
    encoding = encode_question(index.embed_model.token_vectors([index.embed_model.query_instruction + question])[0])
    leaders = list(votes)[:DEFAULT_CANDIDATES]
    scored, nearest = index.store.search(
        [
            Search(encoding, has_id(leaders), len(leaders), MUVERA),
            Search(encoding, all_of(where, at_level(Level.PASSAGE)), _FOUND, MUVERA, PLACE_FIELDS),
        ]
    )
    if len(scored) < len(leaders):
        return None
    scores = {hit.id: hit.score for hit in scored} | {found.place(Level.PASSAGE, hit): hit.score for hit in nearest}
    least = votes[leaders[-1]]
    merit = blend(list(scores.values()), [max(votes.get(node, 0.0), least) for node in scores], _WEIGHT)
    order = [node for _, node in sorted(zip(merit, scores, strict=True), reverse=True)]
    return dict(zip(dict.fromkeys([*order, *votes]), votes.values(), strict=False))
