"""A few short books on bees, one long one, and some on other things."""

from llama_index.core import Document

from tests.texts import prose

SWARMING = "Bees swarm in May because the hive is crowded, and the old queen leaves with half of the workers."
WEATHER = "A swarm of bees leaves the hive on account of the heat of summer, and never for want of room."
FORMULA = '=HYPERLINK("x") | <b>The bees swarm from their hive when the keeper has neglected it.</b>'
TIDES = "The tides are raised by the moon, which draws the waters of the sea after it twice in a day."


def shelve(library):
    swarms = "\n\n".join(f"In summer {n} the bees swarmed from the hive again. {prose(8, n)}" for n in range(40))
    books = [
        ("The Crowded Hive", "Ada Thorne", "1901", f"{SWARMING} The new queen then kills her sisters in their cells."),
        ("Summer Husbandry", "Basil Orme", "1750", WEATHER),
        ("A Keeper's Diary", "Cora Vane", None, swarms),
        ("-2+3", "@Drone", None, FORMULA),
        ("On the Tides", "Edmund Sayle", "1800", TIDES),
        ("Bread", "Flora Quill", None, "Dough rises because the yeast in it gives off a gas."),
    ]
    library.ingest(
        Document(text=text, metadata={"book_title": title, "author": author, "published": year})
        for title, author, year, text in books
    )
    return library
