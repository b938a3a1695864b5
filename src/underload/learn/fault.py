"""The words in which a drill's fault is written."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from underload.stack.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Fault:
    edits: Mapping[str, str] = field(default_factory=dict)  # old text, found once, to new text
    settings: Settings = field(default_factory=dict)
    # For the debrief:
    story: str  # what was wrong, and why it hurt
    tell: str  # what sets it apart from the faults that look like it
    gauges: tuple[str, ...]  # those that show it

    def put_in(self, text: str) -> str:
        for old, new in self.edits.items():
            text = text.replace(old, new)
        return text
