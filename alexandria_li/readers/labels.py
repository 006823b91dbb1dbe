"""What a heading's own words say: "Chapter IV" names a level, and "Index" names back matter."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple, get_args

Kind = Literal["volume", "part", "book", "act", "chapter", "scene", "section", "decimal", "roman", "number"]
Role = Literal["contents", "apparatus", "notes", "prose"]


class Label(NamedTuple):
    """The numbering at the start of a heading."""

    kind: Kind
    is_first: bool
    name: str  # The rest of the heading.


_WORDS: dict[Kind, str] = {
    "volume": r"volumen?|vol\.?|tome|tomo|tom|band|том|svezak",
    "part": "part|partie|teil|parte|deel|del|dio|deo|część|část|часть|частина|μέρος",
    "book": "book|livre|buch|libro|livro|liber|boek|bok|knjiga|księga|kniha|книга",
    "act": "act|acte|akt|aufzug|acto|atto|čin|действие",
    "chapter": r"chapter|chap\.|chapitre|kapitel|kapittel|cap[ií]tulo|capitolo|capitolul|hoofdstuk|poglavlje"
    "|glava|rozdział|kapitola|глава|розділ|fejezet|luku|κεφάλαιο|bölüm|chương|פרק|الفصل|अध्याय"
    "|stave|canto|letter|lettre|lecture|lesson",
    "scene": "scene|scène|szene|auftritt|escena|scena|prizor|явление|сцена",
    "section": r"section|sect\.|§|abschnitt|sección|sezione|article|odjeljak",
}
_CJK_WORDS: dict[Kind, str] = {
    "volume": "卷巻册冊권",
    "part": "部篇編编부",
    "act": "幕",
    "chapter": "章回話话장",
    "scene": "场場",
    "section": "节節절",
}
_FIRST = r"0*1|1st|1er|i|one|first|un|premi(?:er|ère)|erste[rs]?|eins|uno|prim(?:er|eir)?[oa]|prv[aio]|перв\w+"
_SPELLED = (
    "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
    "|(?:twen|thir|for|fif|six|seven|eigh|nine)t(?:y|ieth)|hundred"
    "|first|second|third|(?:four|fif|six|seven|eigh|nin|ten|eleven|twelf|[a-z]{3,5}teen)th|last"
    r"|un|deux|trois|premi(?:er|ère)|seconde|[a-z-]+ième|eins|zwei|drei"
    r"|(?:ers|zwei|drit|vier|fünf|sechs|sieb|sieben|ach|neun|elf|zwölf|\w*zehn|\w+zigs)te[rs]?"
    "|uno|dos|tres|(?:prim(?:er|eir)?|segund|second|tercei?r|terz|[cq]uart|quint|se[xs]t|s[eé][pt]?tim)[oa]"
    "|(?:o[ct]tav|noven|non|d[eé]cim)[oa]|(?:prv|drug|treć|četvrt|pet|šest|sedm|osm|devet|deset)[aeio]"
    r"|(?:перв|втор|трет|четв[её]рт|пят|шест|седьм|восьм|девят|десят|\w+дцат)(?:ая|ья|ое|ье|ый|ой|ий)"
    r"|ראשון|שני|שלישי|רביעי|חמישי|שישי|שביעי|שמיני|תשיעי|עשירי"
    r"|ال(?:أول|ثاني|ثالث|رابع|خامس|سادس|سابع|ثامن|تاسع|عاشر)|[א-ת]{1,2}['׳]?"
)
_ROMAN = "(?=[clxvi])c{0,3}(?:xc|xl|l?x{0,3})(?:ix|iv|v?i{0,3})"
_NUMBER = rf"(?P<number>\d{{1,4}}(?:st|nd|rd|th|er)?|{_ROMAN}|(?:{_SPELLED})(?:[- ](?:{_SPELLED})){{0,2}})"
_CJK_NUMBER = r"(?P<number>[\d〇○零一二三四五六七八九十百千两兩廿卅]{1,7})"
_WORD = "(?:" + "|".join(f"(?P<{kind}>{words})" for kind, words in _WORDS.items()) + ")"
_CJK_WORD = "(?:" + "|".join(f"(?P<{kind}>[{words}])" for kind, words in _CJK_WORDS.items()) + ")"
_PUNCTUATION = r"\s*(?:$|[.:)\]—–·、：．-]+\s*)"
_BEFORE_NAME = rf"(?:{_PUNCTUATION}|\s+(?!(?-i:[a-zà-ÿа-я])))"  # "Chapter 3 shows that" is a sentence.

_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"{_WORD}\s*(?:the\s+)?\b{_NUMBER}{_BEFORE_NAME}",
        rf"(?:the\s+)?{_NUMBER}\.?\s+{_WORD}{_PUNCTUATION}",
        rf"[第제]\s*{_CJK_NUMBER}\s*{_CJK_WORD}(?:{_PUNCTUATION}|\s+|(?=[^，。,]{{1,30}}$))",
        rf"(?P<volume>[卷巻])之?{_CJK_NUMBER}(?:{_PUNCTUATION}|\s+)",
        rf"(?P<decimal>\d{{1,2}}(?:\.\d{{1,2}})*)\.(?P<number>\d{{1,2}})(?!\.?\d){_BEFORE_NAME}",
        rf"(?P<number>\d{{1,3}}[a-z]?)(?!\.\d){_BEFORE_NAME}",
        rf"(?P<roman>(?P<number>{_ROMAN}))(?!-\w){_PUNCTUATION}",
        rf"(?P<number>[一二三四五六七八九十]{{1,3}}){_PUNCTUATION}",
    )
]

_TITLES: dict[Role, str] = {
    "contents": r"(?:(?:brief|detailed|table of) )?contents(?: of vol.*)?|toc|inhalt(?:sverzeichnis)?"
    "|sommaire|table des matières.*|[ií]ndice(?: general)?|contenidos?|sumário|sommario|inhoud(?:sopgave)?"
    "|sadržaj|kazalo|spis treści|obsah|содержание|оглавление|目[录錄次]|목차|תוכן(?: ה?עניינים)?"
    "|المحتويات|الفهرس",
    "apparatus": "(?:front |back )?cover(?: page| image)?|(?:half|full)?[ -]?title[ -]?page|half[ -]?title"
    r"|frontispiece|imprint|colophon|(?:un)?copyright(?: page| notice| information| ©.*| \d{4}.*)?"
    r"|(?:the )?(?:full )?(?:project gutenberg\S* |pg )?licen[cs]e|legal notices?|.{0,20}boilerplate"
    "|gnu (?:free documentation|general public) licen[cs]e|(?:general |subject |name |author )?index"
    "|index of (?:names|subjects|first lines|terms|persons|places)|(?:list of )?illustrations"
    "|(?:list|table) of (?:figures|tables|plates|maps)|about the (?:authors?|publisher|type|translator)"
    "|(?:also|other books|other titles|books) by .*|(?:advance )?praise for .*|acknowledge?ments?"
    "|(?:original )?transcriber['’]?s? notes?(?: .*)?|newsletter|advertisements?|dedication"
    "|(?:select(?:ed)? )?bibliography|references|works cited|(?:front|back) ?matter"
    "|titel(?:seite|blatt)|impressum|widmung|(?:sach|personen)register|anmerkungen zur transkription"
    "|couverture|page de titre|dédicace|remerciements|cubierta|portada|créditos|dedicatoria"
    "|agradecimientos|licencia|copertina|frontespizio|naslovnica|impresum|indeks|обложка"
    "|זכויות יוצרים|封面|表紙|扉|奥付|版[权權][页頁信息]*|索引",
    "notes": "(?:end|foot)[ -]?notes?|notes|notes (?:to|on) (?:chapter|part|book) .*|anmerkungen"
    "|fu(?:ß|ss)noten|notas|bilješke|przypisy|примечания|[注註][释釋]|脚注",
    "prose": "(?:(?:the |an )?(?:author|translator|editor)['’]s |(?:first|second) )?"
    "(?:preface|foreword|introduction|prologue|epilogue|afterword|conclusions?|postscript)"
    r"(?: to the .*| by .*|\s?[:—].*)?|appendix(?: \w{1,4}(?:\s?[.:—–-].*)?)?|glossary"
    "|vorwort|vorrede|einleitung|nachwort|prolog|epilog|anhang|préface|avant-propos|épilogue"
    "|prefacio|prólogo|introducción|epílogo|prefazione|introduzione|predgovor|uvod|pogovor|zaključak"
    "|предисловие|введение|пролог|эпилог|послесловие"
    "|序[言章]?|前言|楔子|[后後][记記]|尾[声聲]|あとがき|まえがき",
}
_ROLES = re.compile("|".join(f"(?P<{role}>{titles})" for role, titles in _TITLES.items()), re.IGNORECASE)
_ORNAMENTS = " \t\u3000*_=#~[]【】"
_LONGEST_TITLE = 300


@lru_cache(maxsize=4096)
def label_of(title: str) -> Label | None:
    title = title[:_LONGEST_TITLE].strip(_ORNAMENTS)
    for form in _FORMS:
        if found := form.match(title):
            groups = found.groupdict()
            kind: Kind = next((kind for kind in get_args(Kind) if groups.get(kind)), "number")
            is_first = re.fullmatch(f"{_FIRST}|一", found["number"], re.IGNORECASE) is not None
            return Label(kind, is_first, title[found.end() :])
    return None


def role_of(title: str) -> Role | None:
    """The role of a customary title. "prose" is an unnumbered peer of the chapters, such as a preface."""
    found = _ROLES.fullmatch(" ".join(title[:_LONGEST_TITLE].split()).strip(_ORNAMENTS + ".:："))
    return next((role for role in _TITLES if found[role]), None) if found else None
