"""The share of some labelled wordings that `parse` reads rightly in every field."""

import argparse
from collections import Counter
from collections.abc import Sequence

from alexandria_li.retrieval.grammar.parsing import parse
from eval.wordings.labels import is_unsafe, lexicon, misreadings, read_wordings


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m eval.wordings.score", description=__doc__)
    parser.add_argument("sets", nargs="*", default=["seen", "unseen"], help="default: %(default)s")
    parser.add_argument("--show", action="store_true", help="print each misread message")
    given, names = parser.parse_args(arguments), lexicon()
    for name in given.sets:
        wordings, wrong, unsafe = read_wordings(name), Counter[str](), 0
        for wording in wordings:
            intent = parse(wording.message, names)
            unsafe += (lets_in := is_unsafe(wording, intent))
            if fields := list(misreadings(wording, intent)):
                wrong[wording.group] += 1
                if given.show:
                    print(f"{'UNSAFE ' * lets_in}{'+'.join(fields)}: {wording.message}")
        right = len(wordings) - wrong.total()
        print(
            f"{name}: {right} of {len(wordings)} ({right / len(wordings):.1%}), {unsafe} unsafe. Wrong: {dict(wrong)}"
        )


if __name__ == "__main__":
    main()
