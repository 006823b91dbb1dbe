"""The names of people and organisations, as a bibliography files them. Pure functions.

A filed name is "Family, Given", "Family, Given, Suffix", or one that is never turned round: "Plato". If such a name
holds a comma itself, it stands in braces.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import regex

from alexandria_li.text.words import fold, words

_ORGANISATION = re.compile(
    r"\b(?:societ(?:y|ies|à)|soci[eé]t[eé]|sociedad|associa[tz]ione?s?|asociación|institut\w*|universi[td]\w+|college"
    r"|academy|académie|academia|akademie|council|committee|commission|congress|parliament|government|ministry"
    r"|ministère|ministeri\w+|\w*ministerium|department|dept|bureau|office|agency|administration|authority|executive"
    r"|board|services?|survey|foundation|fondation|fundación|\w*stiftung|\w*gesellschaft|\w*verein|\w*verband|trust|fund"
    r"|organi[sz]ation|corporation|company|federation|union|league|alliance|coalition|consortium|collective|cooperative"
    r"|collaboration|network|forum|club|guild|group|team|staff|editors|contributors|authors|developers|volunteers"
    r"|project|programme|initiative|cent(?:re|er)|museum|library|archives|laborator(?:y|ies)|labs|observatory|hospital"
    r"|clinic|school|publish(?:ers|ing)|publications|books|media|magazine|journal|partners(?:hip)?|associates"
    r"|technologies|systems|international|national|federal|royal(?= \w+ \w)|united|assembly|conference|task force"
    r"|conservancy|party|army|navy|inc|ltd|llc|llp|plc|gmbh|corp|(?<=[&,] )co|& sons|& brothers)\b"
    r"|\b(?:church|bank|order|court|house|friends|city|county|state|republic) of\b| (?:for|on|and|&) (?:the )?\w"
    r"|^the (?!(?:rev|right|rt|hon|very|venerable)\w*\b)|\w \w+ press$",
    re.IGNORECASE,
)
_TITLE = (
    r"(?:the )?(?:(?:very|right|rt\.?) )?(?:(?:mr|mrs|ms|mme|mlle|dr|pr|prof|rev|hon|capt|col|gen|lt|lieut|fr|st)\.?"
    r"|sir|dame|lord|lady|miss|madame|doctor|professor|reverend|venerable|captain|colonel|general|lieutenant|admiral"
    r"|saint|father|rabbi|cardinal|archbishop|graf|gräfin|freiherr|freifrau|fürst|kni[a︠︡͡]+z[ʹ']?|baron(?:ess|ne)?"
    r"|(?:vis)?count(?:ess)?|(?:vi)?comte(?:sse)?|conte|conde|marquise?|marquess|duc|duchess)"
)
# These are also given names or surnames, so they count only before "of" or after a comma.
_RANK = r"(?:emperor|empress|king|queen|princess|prince|duke|earl|bishop|pope|abbot|abbess|patriarch|dean)"
_LEADING_TITLES = re.compile(rf"^(?:{_TITLE} )+", re.IGNORECASE)
_TITLE_BEFORE_A_PARTICLE = re.compile(rf" {_TITLE}(?= (?:de|du|von|di|zu)\b| d['’]|$)", re.IGNORECASE)
_LEADING_OFFICE = re.compile(rf"^(?:{_RANK}|{_TITLE}) of (?:the )?\w+ (?=\w)|^(?:pope|emperor|empress) ", re.IGNORECASE)
_OFFICE = re.compile(rf"(?:\d+\w\w )?(?:{_TITLE}|{_RANK})(?: .*)?", re.IGNORECASE)
_DATES = re.compile(
    r"(?:\b(?:active|approximately|fl|ca?|b|d)\.? )*"
    r"(?:\d\d?(?:st|nd|rd|th) cent(?:ury|\.)|-?\b\d{1,4}\??(?: ?B\.?C\.?E?\.?)? ?[-–] ?(?:\d{1,4}\??)?|-?\b\d{4}\b\??)"
    r"(?: (?:B\.?C\.?E?|A\.?D|C\.?E)\b\.?)?"
)
_ASIDE = re.compile(r"\(.*?\)|\[.*?\]|<.*?>|[{}]| [\"“].*?[\"”](?= )")
_DEGREE = (
    r"(?:Ph\.? ?D|PH\.? ?D|D\.? ?Phil|Litt\.? ?D|D\.? ?Litt|LL\.? ?[BDM]|[BMD]\.?Sc|Sc\.? ?D|[EP](?:d|sy)\.?D"
    r"|M\.? ?D|[BM]\.[ADS]|D\.D|[BM]A|MBA|MPH|MSW|DDS|DVM|CPA|CFA|F\.?R\.?(?:[A-Z]\.?){1,3}|[OMCK]\.?B\.?E|RN|[QK]\.?C"
    r"|Esq|ESQ|Bart|S\.?J|JD)\.?"
)
_DEGREES = re.compile(rf"(?:{_DEGREE} ?)+|[A-Z]{{3,6}}(?<!II)")
_TRAILING_DEGREES = re.compile(rf"(?<=\w\w)(?: (?!MA$|BA$){_DEGREE})+$")  # "JACK MA" has none.
_GENERATION = re.compile(r"(?:^|,? )((?:Jr|Sr|Jnr|Snr|JR|SR)\.?|Junior|II|III|IV|VI{1,3}|V|[23][nr]d|fils|père)$")
_PARTICLES = frozenset(
    """van von vom der den ter ten de del della delle dei degli di da das dos du des la le las los el al af av zu zur
    st. saint mac ibn bin abu""".split()  # noqa: SIM905
)
_BYNAME = re.compile(r".+ (?:of|the) .+|.+ (?:Tzu|Tse|Zi)|\S+ [IVX]{2,5}(?: .+)?")  # "Julian of Norwich", "Pius XII".
_UNSPACED_SCRIPT = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")
_PARTNERS = ("Sons", "Brothers", "Co.", "Company")
_NOBODY = frozenset({"unknown", "anonymous", "anon", "various", "various authors", "unknown author"})


class Name(NamedTuple):
    """With no `given`, the `family` is all of a name that is never turned round."""

    family: str
    given: str = ""  # With any particle that is filed after it: "Ludwig van".
    suffix: str = ""

    @property
    def filed(self) -> str:
        return f"{{{self.family}}}" if "," in self.family else ", ".join(filter(None, self))

    @classmethod
    def from_filed(cls, filed: str) -> "Name":
        if filed.startswith("{"):
            return cls(filed[1:-1])
        family, _, given = (each.strip() for each in filed.partition(","))
        return cls(family, *_without_generation(given))


def names_in(joined: object) -> list[str]:
    """Each name in a list such as "Ann Elder & Plato" or "Ann Elder, Bo Ash and Cy Orme", without any "Anonymous"."""
    text = " & ".join(map(str, joined)) if isinstance(joined, list | tuple) else str(joined or "")
    names: list[str] = []
    for group in " ".join(text.split()).split(";"):
        parts = [each.strip() for each in re.split(r"(?<= )& ", group)]
        for before, part in zip(["", *parts], parts, strict=False):
            if before and _are_one_organisation(before, part):
                names[-1] += f" & {part}"
            else:
                names += _people_in(part)
    return [name for name in names if name and fold(name).strip(".") not in _NOBODY]


def name_of(written: str, sort_forms: Iterable[str] = ()) -> Name:
    """A name's parts, by the first of the sort forms that is this name's and that somebody chose, or else by rule."""
    written = " ".join(written.split())
    if _UNSPACED_SCRIPT.search(written):  # The family name comes first already, and has no initial.
        return Name(_ASIDE.sub("", written).replace(",", "").strip() or written)
    by_rule = _parsed(written)
    for form in sort_forms:
        if not _is_form_of(form, written) or _is_mechanical(form, written) or _is_organisation(written):
            continue
        if "," in form and form != written:
            return _parsed(form, is_filed=True)
        # "Dante Alighieri" was left as it is on purpose. With an initial, a title or a degree, it was only copied.
        if form == written == f"{by_rule.given} {by_rule.family}" and "." not in written:
            return Name(written)
    return by_rule


def same_person(one: str, other: str) -> bool:
    """Whether two names have one family name and one first initial, however each is written."""
    return _identity(one) == _identity(other)


@lru_cache(maxsize=1024)
def _identity(written: str) -> tuple[str, ...]:
    family, given, _ = name_of(written)
    return *(words(family)[-1:] if given else words(family)), fold(given)[:1]


def _is_organisation(name: str) -> bool:
    return bool(_ORGANISATION.search(_ASIDE.sub("", name)))


def _are_one_organisation(before: str, after: str) -> bool:
    """Whether the "&" between them is that of "Marsh & Sons" or "Department of Health & Human Services"."""
    if " " not in before:
        return _is_organisation(after) or after in (*_PARTNERS, before)
    return (" of " in before and _is_organisation(before)) or after in _PARTNERS


def _people_in(text: str) -> list[str]:
    """One comma alone turns a name round, so it takes two, or an "and", to make a list."""
    if " and " in text and all(each.count(",") == 1 and not _is_organisation(each) for each in text.split(" and ")):
        return text.split(" and ")
    parts = re.split(r",? and |, ", text)
    is_list = len(parts) > 2 or " and " in text
    are_names = all(" " in each and not _is_organisation(each) and _parsed(each).given for each in parts if is_list)
    return parts if is_list and are_names and not any(map(_OFFICE.fullmatch, parts[1:])) else [text]


def _is_form_of(form: str, written: str) -> bool:
    """Whether the sort form begins with words of this name, and has no other person's given name."""
    family, _, rest = form.partition(",")
    own, given = words(written), words(rest)[:1]
    has_family = bool(words(family)) and set(words(family)) <= set(own)
    return has_family and all(any(word.startswith(each) or each.startswith(word) for word in own) for each in given)


def _is_mechanical(form: str, written: str) -> bool:
    """Whether it only puts the last word first, as a program does with any name."""
    family, comma, rest = form.partition(",")
    ends = (each.split()[-1:] for each in (written, _without_generation(_TRAILING_DEGREES.sub("", written))[0]))
    return bool(comma) and family.split() in ends and set(words(rest)) <= set(words(written))


def _parsed(written: str, *, is_filed: bool = False) -> Name:
    if not is_filed and _is_organisation(written):
        return Name(written)
    bare = _DATES.sub("", _ASIDE.sub("", written))
    first, *others = [" ".join(each.split()) for each in bare.split(",") if words(each)] or [written]
    is_whole = " " in first and fold(first).split()[0] not in _PARTICLES  # After a surname, "M.A." is initials.
    suffix, given, has_office = "", "", False
    for part in others:
        if _GENERATION.fullmatch(part) and part != "V":
            suffix = part
        elif is_whole and _DEGREES.fullmatch(part) and not (first.isupper() and part.isalpha()):
            continue
        elif not given and (peer := re.fullmatch(r"Lord (\w+)", part)):  # "Alfred, Lord Tennyson"
            first, given = peer[1], first
        elif re.match(r"(?:of|the|d[aei]) \w*[A-Z]", part) and not given:
            return Name(f"{first} {part}")
        elif _OFFICE.fullmatch(part) and not _is_titled_given_name(part):
            has_office = True
        elif not given:
            given = part
    if given:
        given, own_suffix = _without_generation(_without_titles(given))
        return Name(first, given.removesuffix(f" {first}"), suffix or own_suffix)
    name, offices = _LEADING_OFFICE.subn("", first)
    name = _without_titles(_TRAILING_DEGREES.sub("", name) if name.count(" ") > 1 else name)
    is_ruler = offices or (has_office and re.search(r"(?i)\b(?:emperor|empress|king|queen|pope)\b", ",".join(others)))
    if found := re.fullmatch(r"(of .+) (\S+)", name):  # Gutenberg turns "Julian, of Norwich" round.
        return Name(f"{found[2]} {found[1]}")
    if is_ruler or is_filed or _BYNAME.fullmatch(name):
        return Name(name)
    name, own_suffix = _without_generation(name)
    return _split(name, suffix or own_suffix)


def _is_titled_given_name(part: str) -> bool:
    """Whether it is the "Sir Walter" of "Scott, Sir Walter", or the "Earl" of "Biggers, Earl Derr"."""
    is_title_alone = re.fullmatch(rf"(?:\d+\w\w )?(?:{_TITLE} ?)+|emperor|empress|pope|queen", part, re.IGNORECASE)
    return not (is_title_alone or " of " in part or part[0].isdigit())


def _without_titles(name: str) -> str:
    name = _LEADING_TITLES.sub("", name)
    return _TITLE_BEFORE_A_PARTICLE.sub(lambda found: found[0] if _ends_the_name(found) else "", name)


def _ends_the_name(title: re.Match[str]) -> bool:
    """Whether a word such as "Lord" is the surname of "Walter Lord"."""
    return title.end() == len(title.string) and title[0][1].isupper()


def _without_generation(name: str) -> tuple[str, str]:
    found = _GENERATION.search(name)
    return (name[: found.start()], found[1]) if found and found.start() else (name, "")


def _split(name: str, suffix: str) -> Name:
    """A name in its natural order, by BibTeX's grammar, which knows a particle only by its small letter."""
    from bibtexparser.middlewares.names import parse_single_name_into_parts

    if not words(name):
        return Name(name)
    name = re.sub(r"(?<=\b\w\.)(?=\w)", " ", name)  # "T.S. Eliot"
    name = re.sub(r"^(.+ (\w\w+)) \2$", r"\1", name)  # A peer's title repeats his surname.
    parts = parse_single_name_into_parts(name.replace("\\", ""), strict=False)
    given, family = [*parts.first, *parts.von], list(parts.last)
    if family and family[0][0].isupper() and parts.von[-1:] in (["y"], ["i"]) and len(given) > 2:  # "Ortega y Gasset"
        given, family = given[:-2], [*given[-2:], *family]
    # A particle with a capital belongs to the family name, with all that follows it.
    particles = (index for index, word in enumerate(given) if index and word[0].isupper())
    start = next((at for at in particles if all(fold(word) in _PARTICLES for word in given[at:])), len(given))
    given, family = given[:start], [*given[start:], *family]
    if not (given and family) or re.fullmatch(r"\w\.?", family[-1]) or (not parts.first and not name.islower()):
        return Name(" ".join(filter(None, [name, suffix])))  # "Plato", "Malcolm X", "al Ghazali"
    return Name(" ".join(family), " ".join(given), suffix)
