"""Who changes an environment's packages, and with which commands."""

from .pip import commands

__all__ = ["commands"]
