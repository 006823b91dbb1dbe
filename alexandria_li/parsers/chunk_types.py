"""What kind of writing a section is, judged by its punctuation and by the kinds of word it uses.

Speech shows in the punctuation of any language. The other types rest on English word lists, so a section
in another language is either `dialogue` or `mixed`, which then means "not known".
"""

import re
import string
from collections import Counter

CHUNK_TYPES = ("narration", "dialogue", "exposition", "description", "action", "interior", "mixed")

_MOSTLY_SPEECH = 0.5
_MUCH_SPEECH = 0.3
_LONGEST_TURN = 1500  # Characters. A longer speech is a tale or a lecture, and is judged by its words.
_TAG_LENGTH = 15  # "Said the Hatter" belongs to the exchange too.
_FEWEST_TURNS = 3
_FEWEST_WORDS = 25

# For each convention: the mark that shows it is in use, and a quotation.
_QUOTATIONS = {
    mark: re.compile(pattern)
    for mark, pattern in {
        "„": "„[^„“”]*[“”]",
        "“": "“[^“”]*”",
        '"': r'"[^"\s][^"]*"',
        "«": "«[^«»]*»",
        "»": "»[^«»]*«",
        "「": "「[^「」]*」",
        "‘": r"‘[^‘’]*(?:’(?=\w)[^‘’]*)*’",
        "'": r"'(?<!\w')\w[^']*(?:'(?=\w)[^']*)*'",
    }.items()
}
_LONGEST_TERM = 60  # Characters. Titles and terms are quoted too, but do not end as speech does.
_END_OF_SPEECH = re.compile(r"[.,!?…—;:。！？，-]|」")
_SPEAKER = re.compile(r"(?!(?:Mrs?|Ms|Dr|St|M)\.)((?:[A-ZÀ-Þ][\w’'-]* ?){1,3})(?:[:.](?:\s|$)|\n|$)")
_SPEECH_TAG = re.compile(r", (?:(?:I|s?he) (?:said|replied|asked|answered)|said (?:I|s?he))[.,;:]")
_LETTERS_ONLY = bytes(byte if chr(byte) in string.ascii_letters else 32 for byte in range(256)).lower()


def _words(text: str) -> frozenset[bytes]:
    return frozenset(text.encode().split())


_PAST = _words("was were had did said came went took saw made began told gave knew left found stood sat")
_PRESENT = _words("is are has does am may must can shall will cannot seems means")
_PEOPLE = _words("he she him her his i me my")
_REASONING = _words(
    "therefore thus hence because if however example instance case cases general generally whether must "
    "should ought nature principle reason fact cause effect consequently namely such any which or not"
)
_MIND = _words(
    "thought thoughts think thinking felt feel feeling feelings wondered remembered recalled realized "
    "realised imagined wished hoped feared longed mind heart soul herself myself memory fear hope despair "
    "shame ashamed grief anguish remorse doubt conscious consciousness reflected understood believed misery"
)
_MOTION = _words(
    "ran run running rushed rushing sprang leaped leapt jumped seized grabbed struck hit threw flung hurled "
    "fired firing shot shots shouted shouting screamed galloped galloping dashed darted fell falling pulled "
    "pushed dragged kicked fled chased charged crashed burst plunged swung snatched tore suddenly blow"
)
_SIGHT = _words(
    "white black red green blue yellow grey gray brown golden dark bright pale tall broad wide narrow round "
    "thick thin huge trees tree grass leaves flowers hills mountains valley river sky clouds sun light walls "
    "windows roof stone colour color shape feet inches surface hair eyes wore hung covered beneath above"
)
# The share of a section's words, several times the usual, from which a kind of word sets its tone.
_TONES = (("action", _MOTION, 0.014), ("description", _SIGHT, 0.032), ("interior", _MIND, 0.022))


def chunk_type(text: str, language: str = "en") -> str:
    speech = _spoken_share(text)
    if speech >= _MOSTLY_SPEECH:
        return "dialogue"
    if language != "en":
        return "mixed"
    kind = _kind_of_prose(text)
    return "mixed" if speech >= _MUCH_SPEECH and kind != "exposition" else kind


def _kind_of_prose(text: str) -> str:
    words = Counter(text.encode("ascii", "replace").translate(_LETTERS_ONLY).split())
    total = words.total()
    if total < _FEWEST_WORDS:
        return "mixed"

    def share(kind: frozenset[bytes]) -> float:
        return sum(map(words.__getitem__, kind.intersection(words))) / total

    tells_a_story = share(_PAST) + share(_PEOPLE) / 4 > share(_PRESENT) + share(_REASONING) / 3
    tones = _TONES if tells_a_story else _TONES[1:2]  # An essay on fear is not interior, nor a manual action.
    strength, tone = max((share(kind) / threshold, name) for name, kind, threshold in tones)
    if strength >= 1:
        return tone
    return "narration" if tells_a_story else "exposition"


def _spoken_share(text: str) -> float:
    """How much of the text is an exchange of turns, by whichever convention it uses most."""
    paragraphs = text.split("\n\n")
    conventions = [_quoted(text, pattern) for mark, pattern in _QUOTATIONS.items() if mark in text]
    conventions += [_scripted(paragraphs), _dashed(text.split("\n"))]
    exchanges = [turns for turns in conventions if len(turns) >= _FEWEST_TURNS] or [_unmarked(paragraphs)]
    return max(sum(turn for turn in turns if turn <= _LONGEST_TURN) for turns in exchanges) / max(len(text), 1)


# Each of these gives the lengths of the turns of speech that it finds.


def _quoted(text: str, pattern: re.Pattern[str]) -> list[int]:
    quotations = pattern.findall(text)
    spoken = (each for each in quotations if len(each) > _LONGEST_TERM or _END_OF_SPEECH.search(each[-3:]))
    return [len(each) + min(len(each) // 2, _TAG_LENGTH) for each in spoken]


def _dashed(lines: list[str]) -> list[int]:
    turns = [line for line in lines if line.startswith(("—", "―", "–", "-"))]
    is_lively = sum("?" in turn or "!" in turn for turn in turns) > 1  # A list has dashes too.
    return list(map(len, turns)) if is_lively else []


def _scripted(paragraphs: list[str]) -> list[int]:
    """A play or an interview, where the same few names open the paragraphs."""
    names = [label[1] if (label := _SPEAKER.match(paragraph)) else None for paragraph in paragraphs]
    recurring = [count for count in Counter(filter(None, names)).values() if count > 1]
    if len(recurring) < 2 or sum(recurring) < min(2 * _FEWEST_TURNS, len(paragraphs) / 2):
        return []
    turns = [0]
    for paragraph, name in zip(paragraphs, names, strict=True):
        if name:
            turns.append(0)
        turns[-1] += len(paragraph)
    return turns


def _unmarked(paragraphs: list[str]) -> list[int]:
    """Speech that only its tags give away: Certainly, he replied."""
    tagged = sum(bool(_SPEECH_TAG.search(paragraph[:100])) for paragraph in paragraphs)
    return list(map(len, paragraphs)) if tagged >= _FEWEST_TURNS else []
