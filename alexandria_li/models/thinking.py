"""The `<think>...</think>` that a reasoning model puts before its reply, on servers that leave it in the text."""

_OPENING, _CLOSING = "<think>", "</think>"


class ThinkingFilter:
    """Takes a reply in pieces, which may part anywhere. Tags that come after its first word are ordinary text."""

    def __init__(self) -> None:
        self._held, self._is_thinking, self._has_begun = "", False, False

    def feed(self, piece: str) -> str:
        """What can be shown now."""
        if self._has_begun:
            return piece
        self._held += piece
        if self._is_thinking:
            _, closing, after = self._held.partition(_CLOSING)
            if not closing:
                self._held = self._held[-len(_CLOSING) :]
                return ""
            self._held, self._is_thinking = "", False
            return self.feed(after)
        text = self._held.lstrip()
        if text.startswith(_OPENING):
            self._held, self._is_thinking = "", True
            return self.feed(text.removeprefix(_OPENING))
        self._has_begun = not _OPENING.startswith(text)
        return text if self._has_begun else ""
