"""Turn pasted text into facts. `reader.read_log` is the way in."""

from dataclasses import replace

from ..facts import Facts


def join(live: Facts, log: Facts) -> Facts:
    """The live facts with a log's events. What the log says of a machine stays in them, as it may be out of date."""
    return replace(live, logs=live.logs + log.logs)
