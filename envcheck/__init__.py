"""Tells whether a CUDA stack will run, and if not, why and what to type."""

# Nothing is imported here until it is used: `__main__` has to put sys.path in order first.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from .api import Facts, Finding, InputError, Plan, PlanStep, Result, Skipped, __version__, check, explain

__all__ = ["Facts", "Finding", "InputError", "Plan", "PlanStep", "Result", "Skipped", "__version__", "check", "explain"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'envcheck' has no attribute {name!r}")
    from . import api

    return getattr(api, name)


def __dir__() -> "list[str]":
    return __all__
