"""What a heading's own words say: "Chapter IV" names a level, and "Index" names back matter."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple, get_args

from alexandria_li.text.numerals import NUMERAL, value_of
from alexandria_li.text.words import words

Kind = Literal["volume", "part", "book", "act", "chapter", "scene", "section", "decimal", "roman", "number", "letter"]
Role = Literal["contents", "apparatus", "notes", "prose"]

DIVISIONS: tuple[Kind, ...] = ("volume", "part", "book")


class Label(NamedTuple):
    """The numbering at the start of a heading."""

    kind: Kind
    number: int | None  # None if it is in another language's words, other than those for 1.
    name: str  # The rest of the heading.

    @property
    def is_first(self) -> bool:
        return self.number == 1


_WORDS: dict[Kind, str] = {
    "volume": r"volumen?|vol\.?|tome|tomo|tom|band|том|svezak",
    "part": "part|partie|th?eil|parte|deel|del|dio|deo|część|část|часть|частина|μέρος",
    "book": "book|livre|buch|libro|livro|liber|boek|bok|knjiga|księga|kniha|книга",
    "act": "act|acte|akt|aufzug|acto|atto|čin|действие",
    "chapter": r"chapter|ch(?:ap)?\.|chapitre|kapitel|kapitlet|kapittel|cap[ií]tulo|capitolo|capitolul"
    "|hoofdstuk|poglavlje|glava|rozdział|kapitola|глава|розділ|fejezet|luku|κεφάλαιο|bölüm|chương|פרק|الفصل|अध्याय"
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
_FIRST = (
    r"0*1|1st|1er|i|one|first|un|premi(?:er|ère)|e?erste[rs]?|eins|[eé][eé]n|uno|um|prim(?:er|eir)?[oa]|f[öø]rst[ae]"
    r"|prv[aio]|pierwsz[ay]|перв\w+"
)
_SPELLED = (
    "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
    "|(?:twen|thir|for|fif|six|seven|eigh|nine)t(?:y|ieth)|hundred"
    "|first|second|third|(?:four|fif|six|seven|eigh|nin|ten|eleven|twelf|[a-z]{3,5}teen)th|last"
    # French, German, Dutch, Spanish and Portuguese, Italian, Scandinavian, Croatian, Polish, Russian, Hebrew, Arabic.
    "|(?:et[- ])?un|deux|trois|quatre|cinq|sept|huit|neuf|dix|(?:on|dou|trei|quator|quin|sei)ze|vingt|trente"
    "|(?:quar|cinqu|soix)ante|premi(?:er|ère)|seconde|[a-z-]+ième"
    r"|eins|zwei|drei|vier|fünf|sechs|sieben|acht|neun|elf|zwölf|\w*zehn|\w+[zß]ig"
    r"|(?:ers|zwei|drit|vier|fünf|sechs|sieb|sieben|ach|neun|elf|zwölf|\w*zehn|\w+[zß]igs)te[rs]?"
    r"|[eé][eé]n|eerste|derde|(?:twee|drie|vier|vijf|zes|zeven|acht|negen|elf|twaalf|\w*tien|\w+tig)(?:de|ste)?"
    r"|uno|dos|tres|cuatro|cinco|seis|siete|ocho|nueve|diez|(?:on|do|tre|cator|quin)ce|(?:dieci|veint)\w+|treinta"
    "|um|dois|três|quatro|sete|oito|dez|vinte"
    "|(?:prim(?:er|eir)?|segund|second|tercei?r|terz|[cq]uart|quint|se[xs]t|s[eé][pt]?tim)[oa]"
    r"|(?:o[cti]tav|noven|non|\w*d[eé]cim|\w+[eé]sim)[oa]"
    r"|due|tre|quattro|cinque|sei|sette|otto|nove|dieci|\w+dici|dicia?\w{4,6}|vent(?:i\w*|uno|otto)|trenta"
    r"|f[öø]rst[ae]|and(?:ra|re|en)|tredje|fj[äe]rde|femte|sj[äe]tte|sjunde|syvende|[åo]ttt?[oe]nde|[nt]i[oe]nde"
    r"|(?:prv|drug|treć|četvrt|pet|šest|sedm|osm|devet|deset|\w+(?:naest|deset))[aeio]"
    r"|trzecia?|(?:pierwsz|czwart|piąt|szóst|siódm|ósm|dziewiąt|dziesiąt|\w+(?:nast|dziest))[ay]"
    r"|(?:перв|втор|трет|четв[её]рт|пят|шест|седьм|восьм|девят|десят|\w+дцат)(?:ая|ья|ое|ье|ый|ой|ий)"
    r"|ראשון|שני|שלישי|רביעי|חמישי|שישי|שביעי|שמיני|תשיעי|עשירי"
    r"|ال(?:أول|ثاني|ثالث|رابع|خامس|سادس|سابع|ثامن|تاسع|عاشر)|[א-ת]{1,2}['׳]?"
)
_ROMAN = "(?=[clxvi])c{0,3}(?:xc|xl|l?x{0,3})(?:ix|iv|v?i{0,3})"
_NUMBER = rf"(?P<number>\d{{1,4}}(?:st|nd|rd|th|er)?|{_ROMAN}|(?:{_SPELLED})(?:[- ](?:{_SPELLED})){{0,2}})"
_CJK_NUMBER = r"(?P<number>[\d〇○零一二三四五六七八九十百千两兩廿卅]{1,7})"
_WORD = "(?:" + "|".join(f"(?P<{kind}>{names})" for kind, names in _WORDS.items()) + ")"
_CJK_WORD = "(?:" + "|".join(f"(?P<{kind}>[{signs}])" for kind, signs in _CJK_WORDS.items()) + ")"
_AND_LAST = "(?: and (?:last|final|concluding)| und letzte[rs]| et derni(?:er|ère))?"
_PUNCTUATION = r"\s*(?:$|[.:)\]—–·、：．-]+\s*)"
_BEFORE_NAME = rf"(?:{_PUNCTUATION}|\s+(?!(?-i:[a-zà-ÿа-я])))"  # "Chapter 3 shows that" is a sentence.

_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"{_WORD}\s*(?:the\s+)?(?:\b|(?=\d)){_NUMBER}{_BEFORE_NAME}",
        rf"(?:the\s+)?{_NUMBER}\.?{_AND_LAST}\s+{_WORD}{_PUNCTUATION}",
        rf"[第제]\s*{_CJK_NUMBER}\s*{_CJK_WORD}(?:{_PUNCTUATION}|\s+|(?=[^，。,]{{1,30}}$))",
        rf"(?P<volume>[卷巻])之?{_CJK_NUMBER}(?:{_PUNCTUATION}|\s+)",
        rf"(?P<decimal>\d{{1,2}}(?:\.\d{{1,2}})*)\.(?P<number>\d{{1,2}})(?!\.?\d){_BEFORE_NAME}",
        rf"(?P<number>\d{{1,3}}[a-z]?)(?!\.\d){_BEFORE_NAME}",
        rf"(?P<roman>(?P<number>{_ROMAN}))(?!-\w){_PUNCTUATION}",
        rf"(?P<number>[一二三四五六七八九十]{{1,3}}){_PUNCTUATION}",
    )
]

_CAST = (
    "dramatis person(?:ae|æ)|(?:the )?(?:(?:cast|list) of (?:the )?)?(?:persons|characters)"
    "(?: (?:of|in) the (?:play|drama|comedy|tragedy)| represented)?|personen|personnages|personajes|personaggi"
)
_ADDENDA = "(?:addend(?:a|um)|corrigenda|errata)(?: (?:and|et) (?:addenda|corrigenda|errata))?"
_TITLES: dict[Role, str] = {
    "contents": r"(?:(?:brief|detailed|table of) )?contents(?: (?:of vol|in ).*)?|toc|inhalt(?:sverzeichnis)?"
    "|sommaire|table des matières.*|[ií]ndice(?: general)?|contenidos?|sumário|sommario|inhoud(?:sopgave)?"
    "|sadržaj|kazalo|spis treści|obsah|содержание|оглавление|目[录錄次]|목차|תוכן(?: ה?עניינים)?"
    "|المحتويات|الفهرس",
    "apparatus": "(?:front |back )?cover(?: page| image)?|(?:half|full)?[ -]?title[ -]?page|half[ -]?title"
    r"|frontispiece|imprint|colophon|(?:un)?copyright(?: page| notice| information| ©.*| \d{4}.*)?"
    r"|(?:the )?(?:full )?(?:project gutenberg\S* |pg )?licen[cs]e|legal notices?|.{0,20}boilerplate"
    "|gnu (?:free documentation|general public) licen[cs]e|(?:general |subject |name |author )?index"
    r"|index(?: of (?:names|subjects|first lines|(?:\w+ )?terms|persons|places)"
    r"| to (?:the )?(?:\w+ )?vol.*| ?\(.*\)|\W+a)"
    "|(?:list of )?illustrations"
    "|(?:list|table) of (?:figures|tables|plates|maps)|about the (?:authors?|publisher|type|translator)"
    "|(?:also|other books|other titles|books) by .*|(?:advance )?praise for .*|acknowledge?ments?"
    "|(?:original )?transcriber['’]?s? notes?(?: .*)?|newsletter|advertisements?|dedication"
    "|(?:select(?:ed)? )?bibliography|references|works cited|(?:front|back) ?matter"
    "|titel(?:seite|blatt)|impressum|widmung|(?:sach|personen)register|anmerkungen zur transkription"
    "|danksagung|(?:literatur|quellen|stichwort|abbildungs)verzeichnis|über (?:den autor|die autorin)"
    "|couverture|page de titre|dédicace|remerciements|bibliogra(?:ph|f)ie|du même auteur|à propos de l['’]auteure?"
    "|cubierta|portada|créditos|dedicat[oó]ria"
    "|[ií]ndice (?:de (?:nombres|grabados|láminas|materias).*|alfabético|onomástico)"
    "|agradecimi?entos|licencia|bibliograf[ií]j?a|sobre (?:el|la|o|a) autora?"
    "|copertina|frontespizio|ringraziamenti|indice (?:analitico|dei nomi)|dankwoord|colofon|over de auteur"
    "|naslovnica|impresum|indeks|zahvale|o autor(?:u|ici|ze)|podziękowania|обложка|благодарности|об авторе"
    "|список литературы|библиография|参考文献|致[谢謝]"
    "|זכויות יוצרים|封面|表紙|扉|奥付|版[权權][页頁信息]*|索引",
    "notes": '(?:end|foot)[ -]?notes?|notes|notes (?:to .*|on (?:chapter |part |book |[“"]).*)|anmerkungen'
    "|(?:the )?(?:author|editor|translator)(?:['’]s|s['’]) (?:end|foot)?notes"
    "|fu(?:ß|ss)noten|notas|bilješke|przypisy|примечания|[注註][释釋]|脚注",
    "prose": "(?:(?:the |an )?(?:author|translator|editor)['’]s |(?:first|second) )?"
    "(?:preface|foreword|introduction|prologue|epilogue|afterword|conclusions?|postscript)"
    r"(?: to the .*| by .*|\s?[:—].*)?|appendix(?: (?:\d+|[a-z]|[ivx]+|one|two)\b.*|\s?[.:—–-].*)?|appendices|glossary"
    f"|{_ADDENDA}|(?:the )?(?:argument|induction|overture|proem|prelude|finale)|{_CAST}"
    "|vorwort|vorrede|einleitung|nachwort|prolog|epilog|anhang|préface|avant-propos|épilogue"
    "|pref[aá]cio|pr[oó]logo|introdu(?:cción|ção)|ep[ií]logo|prefazione|introduzione|voorwoord|inleiding|nawoord"
    "|predgovor|uvod|pogovor|zaključak|przedmowa|wstęp|posłowie"
    "|предисловие|введение|пролог|эпилог|послесловие"
    "|序[言章]?|前言|楔子|[后後][记記]|尾[声聲]|あとがき|まえがき",
}
_ROLES = re.compile("|".join(f"(?P<{role}>{titles})" for role, titles in _TITLES.items()), re.IGNORECASE)
_INDEX = re.compile("[ií]nd(?:ex|eks|ice)|register|stichwort|索引", re.IGNORECASE)
_NAMED_INDEX = re.compile(r"(?:.{0,50} )?index (?:of|to) .{0,50}|.{0,50} index|register", re.IGNORECASE)
_BOILERPLATE = re.compile(
    "licen|copyright|legal|boilerplate|imprint|impres|colo(?:ph|f)on|crédit|trans[ck]ri|praise|by |newsletter|advert"
    "|זכויות|版|奥付",
    re.IGNORECASE,
)
_SPACED_OUT = re.compile(r"^(?:[A-Z] ){2,}[A-Z](?=\.|\s\w{2})")  # "C H A P. IV"
_APPENDED = re.compile("appendi|addend|corrigend|errata|glossar|anhang", re.IGNORECASE)
_INTRODUCTION = re.compile("introdu|einleitung|inleiding|uvod|wstęp|введение|epilog|conclusion", re.IGNORECASE)
_ORNAMENTS = " \t\u3000*_=#~[]【】"
_DECORATED = re.compile(r"#{1,6} +(.+?)(?: +#+)?|([-=*~#_]+) *([^-=*~#_ ].*?) *\2")
_CAPTION = re.compile(r"(?:fig(?:ure|\.)|table|listing|exhibit|abbildung|slika|tablica) ?[A-Z]?-?\d", re.IGNORECASE)
_LONGEST_TITLE = 300
_MOST_INITIALS = 4


@lru_cache(maxsize=4096)
def label_of(title: str) -> Label | None:
    title = _SPACED_OUT.sub(lambda word: word[0].replace(" ", ""), title[:_LONGEST_TITLE].strip(_ORNAMENTS))
    for form in _FORMS:
        if found := form.match(title):
            groups = found.groupdict()
            kind: Kind = next((kind for kind in get_args(Kind) if groups.get(kind)), "number")
            return Label(kind, _value(found["number"]), title[found.end() :])
    return None


def _value(number: str) -> int | None:
    if re.fullmatch(f"{_FIRST}|一", number, re.IGNORECASE):
        return 1
    return int(value_of(number)) if re.fullmatch(NUMERAL, number, re.IGNORECASE | re.ASCII) else None


@lru_cache(maxsize=4096)
def role_of(title: str) -> Role | None:
    """The role of a customary title. "prose" is an unnumbered peer of the chapters, such as a preface."""
    found = _ROLES.fullmatch(" ".join(title[:_LONGEST_TITLE].split()).strip(_ORNAMENTS + ".:："))
    return next((role for role in _TITLES if found[role]), None) if found else None


def is_index(title: str) -> bool:
    """Whether a title may be that of an index. So may "The Price Index", which only its text tells apart."""
    return bool(_NAMED_INDEX.fullmatch(title.rstrip(".")) or (role_of(title) == "apparatus" and _INDEX.search(title)))


def is_initials(title: str) -> bool:
    """Whether a title is only the letters that divide an index: "A", "I, J" or "S–Z"."""
    found = words(title[:_LONGEST_TITLE])
    return 0 < len(found) <= _MOST_INITIALS and all(len(each) == 1 and each.isalpha() for each in found)


def is_appended(title: str) -> bool:
    """Whether a title names what is added after a work: an appendix, a glossary or notes."""
    role = role_of(title)
    return role == "notes" or (role == "prose" and _APPENDED.match(title.strip(_ORNAMENTS)) is not None)


def is_addenda(title: str) -> bool:
    return role_of(title) == "prose" and re.match(_ADDENDA, title.strip(_ORNAMENTS), re.IGNORECASE) is not None


def is_preface(title: str) -> bool:
    """Whether a title names something that is short by nature, unlike an introduction or an appendix."""
    is_customary = role_of(title) == "prose" and not (is_appended(title) or _INTRODUCTION.search(title))
    return is_customary or letters(title).endswith("tothereader")


def is_cast(title: str) -> bool:
    return role_of(title) == "prose" and re.match(_CAST, title.strip(_ORNAMENTS), re.IGNORECASE) is not None


def is_boilerplate(title: str) -> bool:
    """Whether a title names what a publisher adds to any book: prose, but no part of this one."""
    return role_of(title) == "apparatus" and _BOILERPLATE.search(title) is not None


def letters(text: str) -> str:
    """The folded letters and digits of a text: the form in which titles are compared."""
    return "".join(words(text))


def without_ornaments(line: str) -> str:
    """The words of "== Winter ==", "- 3 -" or "# Winter"."""
    found = _DECORATED.fullmatch(line := line.strip())
    return found[1] or found[3] if found else line


def is_caption(line: str) -> bool:
    return _CAPTION.match(line) is not None
