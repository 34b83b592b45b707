"""The link filter `anchor_text`."""

from collections.abc import Sequence

from silkline.plugins import FoundLink


class AnchorTextFilter:
    """Rejects a link whose text holds one of the `reject` phrases, or none of the `require` phrases."""

    def __init__(self, reject: Sequence[str] = (), require: Sequence[str] = ()) -> None:
        self._unwanted = [phrase.casefold() for phrase in reject]
        self._wanted = [phrase.casefold() for phrase in require]

    def reject(self, link: FoundLink) -> str | None:
        if link.redirected:
            return None
        text = link.text.casefold()
        if phrase := next((phrase for phrase in self._unwanted if phrase in text), None):
            return f'its text holds "{phrase}"'
        if self._wanted and not any(phrase in text for phrase in self._wanted):
            return "its text holds none of the required phrases"
        return None
