"""The `<think>...</think>` that a reasoning model puts before its reply, on servers that leave it in the text."""

import re

_OPENING, _CLOSING = "<think>", "</think>"
_UNOPENED = re.compile(rf"\A(?:(?!{_OPENING}).)*?{_CLOSING}\s*", re.DOTALL)

# Some chat templates put the opening tag in the prompt. Such a model's later streams are held back until it closes.
_think_unopened: set[str] = set()


def without_unopened_thinking(reply: str, model: str) -> str:
    """The reply less whatever comes before a closing tag that nothing opened."""
    if not (found := _UNOPENED.match(reply)):
        return reply
    _think_unopened.add(model)
    return reply[found.end() :]


class ThinkingFilter:
    """Takes a reply in pieces, which may part anywhere. Tags that come after its first word are ordinary text."""

    def __init__(self, model: str | None = None) -> None:
        self._held, self._is_thinking, self._has_begun = "", False, False
        self._may_be_thinking = model in _think_unopened

    def rest(self) -> str:
        """What was held back in vain, once the reply has ended."""
        return self._held if self._may_be_thinking else ""

    def feed(self, piece: str) -> str:
        """What can be shown now."""
        if self._has_begun:
            return piece
        self._held += piece
        if self._may_be_thinking:
            if _CLOSING not in self._held:
                return ""
            self._may_be_thinking, self._is_thinking = False, True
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
