"""The sample book as a tree, beside two made-up books of legacy chunks."""

from tests.texts import add_legacy

SWARMING = "Why do bees swarm?"
BEES = [
    "Bees swarm when the hive grows crowded, and the old queen leaves with half of the workers.",
    "The queen lays up to two thousand eggs a day at the height of the summer season.",
    "A forager dances on the comb to tell her sisters where the flowers are.",
    "In autumn the drones are driven from the door, and die of cold and hunger.",
    "Old Marlhavel kept bees for their wax, which he sold to the abbey for candles.",
]
TIDES = [
    "The moon pulls the sea into two bulges, so that the tide is high twice a day.",
    "Spring tides come at the new and the full moon, and are greatest in the seasons of the equinoxes.",
    "A funnel-shaped bay heaps the flood up until it runs upriver as a bore.",
]


def fill(library, sample_files):
    assert not library.ingest(next(sample_files.glob("*.epub"))).failed
    add_legacy(library, "Bee Lore", BEES)
    add_legacy(library, "Tides", TIDES, "Cy Fenn")
    return library
