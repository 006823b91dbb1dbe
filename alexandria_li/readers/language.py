"""The language of a text."""

from functools import cache
from typing import Any

_DEFAULT = "en"
_SAMPLE_CHARACTERS = 600
_SAMPLES = 9
_SURE = 0.4  # Close relatives, such as Croatian and Bosnian, share the probability between them.


def guess_language(text: str, declared: str | None = None) -> str:
    """An ISO 639-1 code: the declared language if there is one, else that of the text.

    Editors and converters write "en" when they were told nothing, so the text may overrule that one.
    """
    code = language_code(declared)
    if code and code != _DEFAULT:
        return code
    # Samples come from all over the text: a licence or preface may be in another language.
    starts = range(0, len(text), max(len(text) // _SAMPLES, _SAMPLE_CHARACTERS))
    found, probability = _identifier().classify(" ".join(text[at : at + _SAMPLE_CHARACTERS] for at in starts))
    return (probability >= _SURE and language_code(found)) or _DEFAULT


def language_code(tag: str | None) -> str | None:
    """Two letters for a tag such as "en-GB", "hrv" or "pt_BR". None for "und" and what is no tag."""
    import langcodes  # Slow to import, and a search has no need of it.

    try:
        code = langcodes.Language.get((tag or "").strip().replace("_", "-")).prefer_macrolanguage().language
    except ValueError:
        return None
    return code if code and len(code) == 2 and langcodes.tag_is_valid(code) else None


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # Its model takes a second to load.

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
