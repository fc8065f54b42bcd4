import pytest

from envcheck.analysis import architectures


@pytest.fixture(autouse=True)
def no_remembered_answers():
    """A mutation tool forks from a process that has run the tests, and its answers would hide the mutants."""
    for member in vars(architectures).values():
        if hasattr(member, "cache_clear"):
            member.cache_clear()
