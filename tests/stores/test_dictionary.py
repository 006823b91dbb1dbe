"""The embedded store keeps shared fields once. Nothing that reads or filters can tell."""

import json
import random
import shutil
from collections import Counter
from contextlib import closing

import pytest
import qdrant_edge as edge

from alexandria_li import EmbeddedQdrantStore, Library, StoreError
from alexandria_li.stores.damage import DamageError
from alexandria_li.stores.edge.dictionary import CODE, DICTIONARY
from alexandria_li.stores.edge.shard import Shard
from alexandria_li.stores.filters import all_of, any_of, between, equals, is_empty, none_of, one_of
from alexandria_li.stores.points import Point
from tests.texts import prose, write_book

pytestmark = pytest.mark.slow

KEYS = ("book_id", "author", "tags", "revision", "state", "series", "a b", "metadata", "parent_id")
PATHS = [f'"{key}"' if " " in key else key for key in KEYS]
PATHS += ["metadata.x", "metadata.y.x", "tags[]", "tags[1]", "series[].x", 'metadata."a b"', "author.x", "unknown"]
SOUGHT = ("war", "and peace", "pea", "WAR", "peace, war", "war love", "żółć", "zolc", "", "-", "s", "第四")
SCALARS = ("war", "War_and peace's end", "第四回", "Żółć", "", 0, 1, 7, 1.0, 2.5, True, False, None)


def some_value(chance, depth=0):
    kind = chance.random() + depth / 4
    if kind < 0.2:
        return {key: some_value(chance, depth + 1) for key in chance.sample(["x", "y", "a b"], chance.randrange(4))}
    if kind < 0.4:
        return [some_value(chance, depth + chance.choice([0, 2])) for _ in range(chance.randrange(3))]
    return chance.choice(SCALARS)


def some_book(chance):
    """Points that have most of their fields in common."""
    shared = {key: some_value(chance) for key in chance.sample(KEYS, chance.randrange(len(KEYS)))}
    shared["parent_id"] = chance.choice(["war", None])
    nested = {"x": some_value(chance), "y": some_value(chance)}
    return [
        shared
        | {key: some_value(chance) for key in KEYS[:-1] if chance.random() < 0.04}
        | ({"metadata": nested | {"a b": number}} if "series" in shared else {})
        for number in range(chance.randrange(1, 6))
    ]


def some_filter(chance, depth=0):
    if depth < 2 and chance.random() < 0.3:
        return chance.choice([all_of, any_of, none_of])(*(some_filter(chance, depth + 1) for _ in range(2)))
    path = chance.choice(PATHS)
    return chance.choice(
        [
            equals(path, chance.choice(["war", "Żółć", "", 0, 1])),
            one_of(path, chance.choice([[], ["war", "Żółć"], [1, 7]])),
            between(path, chance.choice([0, 1, 2]), chance.choice([1, 3, 7])),
            {"key": path, "match": {"text": chance.choice(SOUGHT)}},
            is_empty(path),
        ]
    )


def exactly(points):
    return [(point.id, json.dumps(point.payload, sort_keys=True)) for point in points]


@pytest.mark.parametrize("seed", range(3))
def test_it_answers_as_the_engine_does_with_whole_payloads(tmp_path, seed):
    chance, store, plain = random.Random(seed), EmbeddedQdrantStore(tmp_path), tmp_path / "plain"
    store.create(2)
    plain.mkdir()
    edge.EdgeShard.create(str(plain), edge.EdgeConfig(edge.EdgeVectorParams(2, edge.Distance.Dot))).close()
    with closing(store), closing(Shard(plain)) as whole:
        for book in range(40):
            points = [Point(str(book * 10 + number), each) for number, each in enumerate(some_book(chance))]
            store.upsert(points)
            whole.upsert(points)
            for where in (some_filter(chance) for _ in range(15)):
                assert [each.id for each in store.scroll(where, ())] == [each.id for each in whole.scroll(where, ())], (
                    where
                )
        store.optimize()
        store.close()
        assert exactly(store.scroll(None)) == exactly(whole.scroll(None))
        for fields in (["author"], ["metadata", "series"], ["unknown"]):
            assert [each.payload for each in store.scroll(None, fields)] == [
                {key: value for key, value in each.payload.items() if key in fields} for each in whole.scroll(None)
            ]
        tags = (each.payload.get("tags") for each in whole.scroll(equals("parent_id", "war")))
        lists = (each if isinstance(each, list) else [each] for each in tags)
        expected = Counter(tag for each in lists for tag in {tag for tag in each if isinstance(tag, str)})
        assert store.distinct("tags", equals("parent_id", "war")) == expected


@pytest.fixture
def annals(empty_library, tmp_path):
    empty_library.ingest(write_book(tmp_path / "annals.html", "Annals", prose(45, 1), prose(45, 2)), domain="old")
    return empty_library


def dictionary_of(library):
    return library.store.folder / "shard" / DICTIONARY


def test_a_books_fields_are_in_none_of_the_engines_points(annals):
    with annals.store._shard() as shard:
        records, _ = shard.engine.scroll(edge.ScrollRequest(None, 1000, None, True))
    nodes = [each.payload for each in records if "text" in each.payload]
    assert len(nodes) > 5 and len({each[CODE] for each in nodes}) == 1
    assert not any(key in json.dumps(nodes) for key in ("book_title", "annals.html", "ingested_at", "domain"))


def test_changing_a_result_changes_no_other(annals):
    annals.search("the copper bell", threshold=0).results[0]["metadata"]["domain"] = "mine"
    next(annals.store.scroll(equals("chunk_level", "parent"))).payload["metadata"]["domain"] = "mine"
    assert {point.payload["metadata"]["domain"] for point in annals.store.scroll(equals("domain", "old"))} == {"old"}


def test_the_fields_of_a_removed_book_are_forgotten(annals, tmp_path):
    annals.remove("Annals")
    annals.ingest(write_book(tmp_path / "other.html", "Other", prose(45, 3)))
    assert b"Annals" not in dictionary_of(annals).read_bytes()
    assert [each["book_title"] for each in annals.books()] == ["Other"]


def test_a_line_that_a_crash_cut_short_harms_no_later_one(annals, tmp_path):
    with dictionary_of(annals).open("ab") as stream:
        stream.write(b'\n{"book_title":"Ann')
    annals.close()
    annals.store.upsert([Point("1", {"book_title": "Other"})])
    annals.close()
    assert annals.store.distinct("book_title").keys() == {"Annals", "Other"}


@pytest.mark.parametrize("damage", [lambda content: b"", lambda content: content.replace(b"Annals", b"Annuls")])
def test_damage_that_the_seal_has_missed_is_found_and_repaired(annals, embedder, damage):
    before = exactly(annals.store.scroll(equals("chunk_level", "child")))
    dictionary_of(annals).write_bytes(damage(dictionary_of(annals).read_bytes()))  # It is open, and so unsealed.
    annals.close()
    with Library.open(annals.store.path, embed_model=embedder) as library:
        with pytest.raises(DamageError, match="has lost the fields"):
            library.books()
        library.repair()
        assert exactly(library.store.scroll(equals("chunk_level", "child"))) == before


@pytest.mark.parametrize("loses_dictionary", [False, True])
def test_a_repair_never_takes_codes_for_payloads(annals, tmp_path, loses_dictionary):
    """What is left of the engine's files is read, since one book has no spare copy."""
    folder, children = annals.store.folder, equals("chunk_level", "child")
    before, copies = exactly(annals.store.scroll(children)), set(folder.glob("books/*.zst"))
    annals.ingest(write_book(tmp_path / "other.html", "Other", prose(45, 3)))
    annals.close()
    for file in (set(folder.glob("books/*.zst")) - copies) | ({dictionary_of(annals)} if loses_dictionary else set()):
        file.unlink()
    for index in folder.glob("shard/segments/*/payload_index"):
        shutil.rmtree(index)
    annals.repair()
    assert exactly(annals.store.scroll(all_of(children, equals("book_title", "Annals")))) == before
    assert sorted(each["book_title"] for each in annals.books()) == ["Annals", "Other"]
    assert not any(CODE in point.payload for point in annals.store.scroll(None))


@pytest.mark.parametrize("values", [([1, 0], [True, False]), ({"x": 1}, {"x": 1.0}), (0.0, -0.0), ({"x": 1}, None)])
def test_values_that_python_takes_for_equal_stay_as_they_were(annals, values):
    points = [Point(str(number), {"own": value}) for number, value in enumerate(values)]
    annals.store.upsert(points)
    assert exactly(annals.store.retrieve(["0", "1"])) == exactly(points)


@pytest.mark.parametrize("key", ["author", "own"])
def test_what_cannot_be_stored_is_refused_and_harms_nothing(annals, key):
    with pytest.raises(StoreError, match="only what JSON can hold"):
        annals.store.upsert([Point("1", {key: "\ud800"})])
    assert not annals.store.retrieve(["1"]) and annals.store.check(deep=True) is None


def test_a_field_may_have_the_name_of_the_code(annals):
    annals.store.upsert(points := [Point("1", {CODE: "mine"})])
    assert exactly(annals.store.scroll(equals(CODE, "mine"))) == exactly(points)
