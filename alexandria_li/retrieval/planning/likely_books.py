"""Which books a question is likely to mean, from a first search and from the names in it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from alexandria_li.nodes import BookInfo, Level
from alexandria_li.retrieval.candidates import PLACE_FIELDS, nearest_chunks
from alexandria_li.retrieval.contest import contest, is_legacy
from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.planning.names import CHARACTER_PASSAGES, Mention, books_by_id, one_of_each_work
from alexandria_li.retrieval.voting import WORD_LISTS_VOTE
from alexandria_li.stores.filters import all_of, at_level
from alexandria_li.stores.points import DENSE, Search
from alexandria_li.text.keywords import KEYWORD_FIELDS

_COUNTED = {Level.PASSAGE: 24, Level.SECTION: 12}
_LISTS = 1 + len(_COUNTED)  # One by meaning, and one by keywords at each level. Each gives a book up to 1.
_RANKED = 80  # Passages, at the default budget.
_KEPT_PER_HIT = 0.5  # A book's second hit counts half, so that a long book does not win by its length.
_NAME_WEIGHT, _TITLE_WEIGHT = 1.5, 1.0
_LIKELY = 0.6  # Of the best book's evidence.


def likely_books(
    index: Index, query: str, mentions: Sequence[Mention], among: Sequence[BookInfo] = ()
) -> tuple[tuple[BookInfo, ...], dict[str, float]]:
    """The books that stand out as meant, if few do, and for each book its evidence, where the best has 1."""
    index.search(searches_for_likely_books(index, query, among))
    evidence = _of_trees(index, query, among)
    if index.has_chunks(among):
        evidence = _with_chunks(index, query, among, evidence)
    evidence.update({book: (WORD_LISTS_VOTE - 1) * evidence[book] for book in evidence.keys() & index.word_lists()})
    allowed = {book.id for book in among}
    for mention in mentions:
        if mention.role == "title":
            evidence.update(dict.fromkeys(mention.book_ids, _TITLE_WEIGHT))
    names = [mention.text for mention in mentions]
    for homes in (*map(index.books_with, names), *([index.books_with_names(names)] if len(names) > 1 else ())):
        # A name that is nearly all in one book places the question, and one that is everywhere does not.
        total = max(homes.total(), CHARACTER_PASSAGES)
        evidence.update({book: _NAME_WEIGHT * count / total for book, count in homes.items()})
    ranked = [(book, value) for book, value in evidence.most_common() if not allowed or book in allowed]
    weights = {book: value / ranked[0][1] for book, value in ranked}
    likely = books_by_id(index, (book for book, weight in weights.items() if weight >= _LIKELY))
    return likely if len(one_of_each_work(likely)) == 1 else (), weights


def searches_for_likely_books(index: Index, query: str, among: Sequence[BookInfo]) -> list[Search]:
    of_trees = [search for search, _ in _tree_searches(index, query, among)]
    return [*of_trees, *(_contest_searches(index, query, among) if index.has_chunks(among) else ())]


def _tree_searches(index: Index, query: str, among: Sequence[BookInfo]) -> list[tuple[Search, int]]:
    """Each with the number of its hits that count."""
    if not index.has_trees(among):
        return []
    where, keywords = index.within(among), index.keywords(query, among)
    # Asked as ranking will ask, so that it need not search again if the question stays as it is.
    by_meaning = Search(index.embed(query), all_of(where, at_level(Level.PASSAGE)), _RANKED, fields=PLACE_FIELDS)
    searches = [(by_meaning, _COUNTED[Level.PASSAGE])]
    for level, length in _COUNTED.items() if keywords else ():
        among_these, limit = all_of(where, at_level(level)), _RANKED if level == Level.PASSAGE else length
        searches.append((Search(keywords, among_these, limit, KEYWORD_FIELDS[level], PLACE_FIELDS), length))
    return searches


def _contest_searches(index: Index, query: str, among: Sequence[BookInfo]) -> list[Search]:
    """For the nearest chunks, and for the text of the best passages."""
    of_passages = [search for search, _ in _tree_searches(index, query, among)[:2]]
    with_text = (search._replace(limit=_COUNTED[Level.PASSAGE], fields=None) for search in of_passages)
    return [nearest_chunks(index, index.embed(query), among), *with_text]


def _of_trees(index: Index, query: str, among: Sequence[BookInfo]) -> Counter[str]:
    evidence: Counter[str] = Counter()
    searches = _tree_searches(index, query, among)
    for found, (_, length) in zip(index.search([search for search, _ in searches]), searches, strict=True):
        for book, value in _by_book((hit.book_id, hit.score) for hit in found[:length]).items():
            # One that awaits its vectors is in one search fewer.
            evidence.update({book: value * (len(searches) / len(_COUNTED) if book in index.unembedded else 1)})
    return evidence


def _with_chunks(index: Index, query: str, among: Sequence[BookInfo], of_trees: Mapping[str, float]) -> Counter[str]:
    """The evidence by the votes that chunks have too. The best tree's is shared out as the trees' own searches say."""
    searches = [*_contest_searches(index, query, among), *(each for each, _ in _tree_searches(index, query, among))]
    found = list(zip(searches, index.search(searches), strict=True))
    nodes = {hit.id: hit.node() for search, hits in found if search.fields is None for hit in hits}
    cosines = {hit.id: hit.score for search, hits in found if search.using == DENSE for hit in hits}
    votes = contest(query, index.terms(query), list(nodes.values()), cosines, {})
    leaders = list(votes)[: _COUNTED[Level.PASSAGE]]
    shared = _by_book((nodes[node].book.id, votes[node]) for node in leaders)
    legacy = {node.book.id for node in nodes.values() if is_legacy(node)}
    best_tree = max((value for book, value in shared.items() if book not in legacy), default=0.0)
    evidence = Counter({book: _LISTS * best_tree * value / max(of_trees.values()) for book, value in of_trees.items()})
    for book in legacy & shared.keys():
        evidence |= Counter({index.work_of(book): _LISTS * shared[book]})
    return +evidence


def _by_book(hits: Iterable[tuple[str, float]]) -> Counter[str]:
    """From the books and scores of one list, best first, to each book's evidence, which is under 1."""
    hits, evidence, seen = list(hits), Counter[str](), Counter[str]()
    best, floor = (hits[0][1], hits[-1][1] - (hits[0][1] - hits[-1][1]) / 2) if hits else (0.0, 0.0)
    for book, score in hits:
        scaled = (score - floor) / (best - floor) if best > floor else 1.0
        evidence.update({book: scaled * _KEPT_PER_HIT ** seen[book] / 2})
        seen[book] += 1
    return evidence
