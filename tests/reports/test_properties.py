import json
import string
from contextlib import suppress
from dataclasses import replace
from itertools import product
from random import Random

import pytest

from envcheck.errors import InputError
from envcheck.facts import Facts, Host, Library, Run
from envcheck.facts.codec import from_json, to_json
from envcheck.reports.read import parse_saved
from envcheck.reports.redact import OWN_WORDS, redact
from envcheck.reports.redact.walk import strings
from envcheck.result import Result

from .generate import any_facts, readable_facts, soup
from .machines import machine

seeds = pytest.mark.parametrize("seed", range(20))


def saved(facts, **options):
    return json.dumps(Result("pass", (), (), facts).to_json(compact=True), **options).encode()


@seeds
def test_facts_round_trip_through_json(seed):
    facts = readable_facts(Random(seed))
    for compact in (False, True):
        assert from_json(Facts, json.loads(json.dumps(to_json(facts, compact)))) == facts
    assert parse_saved(saved(facts, indent=seed % 3 or None)).facts == facts


@seeds
def test_no_field_keeps_a_secret(seed):
    random = Random(seed)
    user, host, folder = ("".join(random.choices(string.ascii_lowercase, k=10)) for _ in range(3))
    address = f"172.{random.randrange(16, 32)}.{random.randrange(256)}.{random.randrange(256)}"
    secrets = [f"/home/{user}/x", f"/srv/{folder}/lib", rf"C:\{folder}\x.dll", f"{user}@{host}:~$", address]
    facts = any_facts(random, lambda random: f"{random.choice(['', 'in ', '(', '错误：'])}{random.choice(secrets)}")
    facts = replace(facts, host=replace(facts.host, user=user, hostname=host), redacted=())
    for place, text in strings(redact(facts)):
        trusted = place.field in OWN_WORDS.get(place.record, "").split()
        assert not any(secret in text for secret in ((user, host) if trusted else (user, host, folder, address))), place


@seeds
def test_paths_stay_equal_nested_or_apart(seed):
    random = Random(seed)
    names = "home marta falcon Falcon lib cuda site-packages paddle base dir-1 user-1 .. 机密 x.py falcon.py"
    paths = ["/" + "/".join(random.choices([*names.split(), "a b"], k=random.randint(1, 4))) for _ in range(40)]
    paths += [f"{path}/{random.choice(names.split())}" for path in paths]
    facts = redact(
        Facts(
            "live",
            host=Host(user=random.choice(["marta", "cuda", "lib"])),
            environment={"LD_LIBRARY_PATH": ":".join(paths)},
            libraries=tuple(Library("cudnn", path) for path in paths),
        )
    )
    aliased = [library.path for library in facts.libraries]
    assert facts.environment["LD_LIBRARY_PATH"].split(":") == aliased
    for (inner, inner_alias), (outer, outer_alias) in product(zip(paths, aliased), repeat=2):
        assert f"{inner}/".startswith(f"{outer}/") == f"{inner_alias}/".startswith(f"{outer_alias}/"), (inner, outer)


@pytest.mark.parametrize(
    "piece",
    [
        "a",
        "a.",
        "/a b",
        "\\ ",
        "1.",
        "a@",
        "a:",
        "://",
        "token=",
        "ffff:",
        "(",
        "a='",
        "a=[",
        "-a ",
        "token: ",
        " ",
        "a-",
        "机/",
    ],
)
def test_long_repetitive_text_is_redacted(piece):
    """A pattern that is not linear would not come back."""
    assert redact(Facts("live", host=Host(user="marta"), runs=(Run("paddle", output=piece * 8_000),))).runs[0].output


@seeds
def test_a_damaged_report_is_read_or_refused(seed):
    random = Random(seed)
    whole = saved(machine(), indent=1)
    for _ in range(30):
        start = random.randrange(len(whole))
        patch = random.choice([b"", b"null", b"[]", b"1e999", soup(random).encode("utf-8", "replace")])
        with suppress(InputError):
            parse_saved(whole[:start] + patch + whole[start + random.randrange(20) :])


@seeds
def test_a_cut_report_is_called_cut(seed):
    whole = saved(machine(), indent=seed % 2 or None)
    with pytest.raises(InputError, match="cut short"):
        parse_saved(whole[: Random(seed).randrange(30, len(whole))])
