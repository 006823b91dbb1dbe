"""What kind of writing a section is."""

_QUOTATION_MARKS = '“”"«»「」'


def chunk_type(text: str, language: str = "en") -> str:
    paragraphs = text.split("\n\n")
    spoken = sum(len(each) for each in paragraphs if any(mark in each for mark in _QUOTATION_MARKS))
    return "dialogue" if spoken > len(text) / 2 else "mixed"
