"""What the files do not settle, by the key that would."""

from collections.abc import Sequence
from typing import Any

from srb.importing.draft import Data
from srb.importing.joints import spread
from srb.settings.overrides import merge

HISTORY_QUESTIONS = {
    "history_order": "oldest_first or newest_first",
    "history_layout": "term (each term's samples together) or frame (each moment's terms together)",
    "history_fill": "what stands for the samples before the start: first (the first sample) or zero",
}


class Gaps(dict[str, str]):
    def need(self, key: str, value: Any, question: str) -> Any:
        if value is None:
            self.setdefault(key, question)
        return value

    def need_each(
        self, key: str, given: Any, among: Sequence[str], needed: Sequence[str], question: str
    ) -> list[float] | None:
        """The values of the `needed` joints, from those given for the joints `among` which they are."""
        values = spread(key, given, among)
        if absent := [name for name in needed if name not in values]:
            self.setdefault(key, f"{question}; it is missing for {', '.join(absent)}")
            return None
        return [values[name] for name in needed]

    @property
    def lines(self) -> list[str]:
        return [f"{key}: {question}" for key, question in self.items()]

    @property
    def form(self) -> Data:
        form: Data = {}
        for key in self:
            branch: Any = None
            for part in reversed(key.split(".")):
                branch = {part: branch}
            form = merge(form, branch)
        return form
