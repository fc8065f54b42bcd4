"""What a pasted log shows, beyond the versions and GPUs that go into the other records."""

from dataclasses import dataclass, field
from typing import Dict, Tuple


@dataclass(frozen=True)
class Quote:
    line: int
    text: str
    match: str = field(default="", compare=False)  # the words that were recognised: a ticket leaves out the rest
    file: str = ""  # where the line stands in another file than the log's own


@dataclass(frozen=True)
class Event:
    """One recognised message, however often it was repeated."""

    signature: str  # the id of a row in matrix/messages, "exception", or "says-..." for a line that gave a fact
    quote: Quote
    values: Dict[str, str] = field(default_factory=dict)
    source: str = ""  # who prints the message: paddle, torch, nccl, system ...
    frames: Tuple[Quote, ...] = ()  # of an exception: the last ones in installed packages, the innermost last


@dataclass(frozen=True)
class Log:
    name: str
    lines: int = 0
    events: Tuple[Event, ...] = ()  # in the order of their lines
    files: int = 1  # that were read with it, itself included
    failed_later: Tuple[str, ...] = ()  # those of them that show a failure after this one's

    def all(self, *signatures: str) -> Tuple[Event, ...]:
        return tuple(event for event in self.events if event.signature in signatures)

    def values(self, signature: str, name: str) -> Tuple[str, ...]:
        """The distinct values of this name, in the order in which they appeared."""
        return tuple(dict.fromkeys(event.values[name] for event in self.all(signature) if event.values.get(name)))

    def value(self, signature: str, name: str) -> str:
        return next(iter(self.values(signature, name)), "")
