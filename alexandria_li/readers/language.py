"""The language of a text."""

import re

import chardet
import langcodes

_DEFAULT = "en"
_SAMPLE_CHARACTERS = 600
_SAMPLES = 9
_ENOUGH_LETTERS = 100
_ENOUGH_PLAIN_LETTERS = 1500  # Without accents, less may be English jargon.

_ENGLISH_WORD = re.compile(
    r"\b(?:the|and|that|with|this|which|from|you|when|should|have|not|are|can|it)\b", re.IGNORECASE
)
_WORD = re.compile(r"[^\W\d_]+")


def guess_language(text: str, declared: str | None = None) -> str:
    """An ISO 639-1 code: the declared language if there is one, else that of the text.

    Editors and converters write "en" when they were told nothing, so the text may overrule that one.
    """
    code = language_code(declared)
    return code if code and code != _DEFAULT else _detect(text) or _DEFAULT


def language_code(tag: str | None) -> str | None:
    """Two letters for a tag such as "en-GB", "hrv" or "pt_BR". None for "und" and what is no tag."""
    try:
        code = langcodes.Language.get((tag or "").strip().replace("_", "-")).prefer_macrolanguage().language
    except ValueError:
        return None
    return code if code and len(code) == 2 and langcodes.tag_is_valid(code) else None


def _detect(text: str) -> str | None:
    """Samples come from all over the text: a licence or preface may be in another language."""
    step = max(len(text) // _SAMPLES, _SAMPLE_CHARACTERS)
    samples = [text[start : start + _SAMPLE_CHARACTERS] for start in range(0, len(text), step)]
    foreign = [sample for sample in samples if not _is_english(sample)]
    if 3 * len(foreign) < 2 * len(samples) or len("".join(foreign).encode()) < _ENOUGH_LETTERS:
        return None
    words = " ".join(_WORD.findall(" ".join(foreign)))
    if words.isascii() and len(words) < _ENOUGH_PLAIN_LETTERS:
        return None
    return language_code(chardet.detect(words.encode())["language"])


def _is_english(sample: str) -> bool:
    return 25 * len(_ENGLISH_WORD.findall(sample)) >= len(_WORD.findall(sample))
