"""What people call a work that is printed in a volume of several. Pure functions."""

import re

from alexandria_li.text.names import title_forms

_KIND_OF_WORK = re.compile(r"(?:the )?(?:tragedy|comedy|(?:tragical )?history|life(?: and death)?|adventure) of (?=\w)")
_ARTICLE_OR_RANK = re.compile(r"the |king ")


def work_title_forms(title: str) -> set[str]:
    """A title's forms, and those without its kind: "The Tragedy of King Lear" is also "king lear" and "lear"."""
    forms = set(title_forms(title))
    bare = {form[found.end() :] for form in forms if (found := _KIND_OF_WORK.match(form))}
    return forms | bare | {form[found.end() :] for form in bare if (found := _ARTICLE_OR_RANK.match(form))}
