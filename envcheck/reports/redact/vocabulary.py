"""The allow-list: words that tell nothing about a person or a site. matrix/public.json has the lists."""

from __future__ import annotations

import re
from functools import lru_cache

from ... import resources
from ...tables import gpus, load, messages
from .aliases import ALIAS

EXTENSION = re.compile(
    r"\.(?:py[cxi]?|ipynb|txt|log|out|err|md|json|ya?ml|toml|cfg|ini|conf|xml|csv|sh|bat|exe|cc?|cpp|cuh?|h|hpp|o|whl"
    r"|pth?|pd[a-z]{1,8}|onnx|ckpt|safetensors|jpe?g|png|git|gz|zip|tar|html?)$",
    re.IGNORECASE,
)
LIBRARY = re.compile(
    r"[\w.+-]{1,200}\.(?:so(?:\.[0-9]{1,6}){0,5}|dll|pyd|dylib|ko|cubin|fatbin|ptx)|lib\w+\.a", re.A | re.I
)
VERSION = re.compile(
    r"v?[0-9]{1,4}(?:\.(?:[0-9]{1,6}|[x*])){1,4}(?:[.-]?(?:post|dev|rc|a|b)[0-9]{1,8}){0,2}"
    r"(?:\+(?:cpu|cu(?:da)?[0-9.]{2,5}|PTX))?"
)
YEAR = re.compile("20[0-9]{2}")
GPU_UUID = re.compile(r"(?:MIG-|GPU-){1,2}[0-9a-fA-F][0-9a-fA-F-]{0,40}")  # uuids.py replaces its digits
UNIT = r"(?i:[kmgt]i?b?|b|bytes?|[mnu]?s|w|c|[mg]?hz|it|x|d)"
# A longer number can be a PIN or a telephone number, and stays only beside a unit or under a known label.
NUMBER = re.compile(
    rf"[0-9]{{1,4}}(?:\.[0-9]{{1,9}})?(?:e[+-]?[0-9]{{1,3}}|{UNIT})?|[0-9.]{{1,16}}(?i:[kmg]i?b)|0x[0-9a-fA-F]{{1,16}}"
    r"|-[0-9]{1,10}|[0-9]{1,3}(?:[-x*][0-9]{1,3}){1,3}|[IWEF][01][0-9]{3}|20[0-9]{2}-[01][0-9]-[0-3][0-9]"
)
SYMBOL = re.compile(
    r"_Z[NTSK0-9]\w{6,}|_{0,2}(?:cu(?:da|dnn|blas|fft|rand|solver|sparse|pti)|nccl|nv(?:ml|rtc|Jit))[A-Z][A-Za-z]{2}\w*"
    r"|(?:GLIBC|GLIBCXX|CXXABI|GCC|OPENSSL)_[0-9.]+",
    re.ASCII,
)
# The variables and status codes of the stack.
CONSTANT = re.compile(
    r"(?:CUDA|CUDNN|CUBLAS|CUFFT|CUSOLVER|CUSPARSE|CUPY|NCCL|NVML|NVIDIA|TORCH|PYTORCH|TRITON|TF|XLA|JAX|ORT|LD|SLURM"
    r"|PROTOCOL)(?:_[A-Z][A-Z2]*)+|FLAGS(?:_[a-z]+)+"
)
FLAG = re.compile(r"-(?:[A-Za-z]{1,3}|O[0-3]|l(?:cu|nv|nccl)[a-z]{0,10})")
# Machines are named with ordinary words too: gpu-node-3, build.internal.
HOST = re.compile(
    r"(?:^|-)(?:node|host|server|worker|master|head|login|pod|vm)-|-(?:node|host|server)[0-9]*$"
    r"|[a-z-]0[0-9]+$|gpu-?[0-9]{2}"
    r"|\.(?:com|org|net|edu|cn|io|ai|co|in|us|dev|app|local|localdomain|internal|cluster|cloud)$"
)
NAME = re.compile(r"[A-Za-z0-9_.+-]+")
PIECE = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
FOLDER_PIECE = re.compile(r"[a-z]+|[0-9]+|[^-_.+ ()${}%@\"']")
HAN = "\u3400-\u9fff"
PARTICLES = "的了是在和与或不无未没有请为到从中后前时个块已将被于上下该此这那也都就但而及库卡行第"


@lru_cache(maxsize=None)
def listed(name: str) -> frozenset[str]:
    return frozenset(" ".join(load("public")[name]).split())


@lru_cache(maxsize=None)
def _matrix() -> str:
    """All that envcheck knows is public, so a new message, GPU or package needs no entry here."""
    tables = (name for name in resources.all_under("matrix") if name.endswith(".json") and "sources" not in name)
    return " ".join(resources.read(name).decode() for name in tables).lower()


@lru_cache(maxsize=None)
def _words() -> frozenset[str]:
    return frozenset(re.findall(r"[a-z][a-z0-9]*", _matrix()))


@lru_cache(maxsize=None)
def _chinese_pairs() -> frozenset[str]:
    """Of what machines print. The wording of a fix has everyday words, which may be a folder's name."""
    return frozenset(
        re.findall(f"(?=([{HAN}]{{2}}))", str([*messages.patterns(), *messages.families(), load("public")]))
    )


def is_plain_word(word: str) -> bool:
    return word.lower() in _words()


@lru_cache(maxsize=4096)
def is_public(word: str) -> bool:
    """Whether a word of a sentence may stay."""
    if any(form.fullmatch(word) for form in (ALIAS, NUMBER, VERSION, LIBRARY, SYMBOL, CONSTANT, GPU_UUID, FLAG)):
        return True
    if "@" in word:  # memcpy@GLIBC_2.14
        symbol, _, version = word.rpartition("@")
        return bool(SYMBOL.fullmatch(version) or LIBRARY.fullmatch(version)) and is_public(symbol.rstrip("@"))
    if not NAME.fullmatch(word) or re.match(r"-[A-Za-z][A-Z0-9]", word):  # -pPassword
        return False
    if _is_package(word) or is_site(word):
        return True
    if HOST.search(word) and not (word.startswith(("--", "self.")) or _is_package(word.partition(".")[0])):
        return False
    versioned = names_product(word) or bool(VERSION.match(word))
    parts = _parts(word)
    for before, part in zip(["", *parts], parts):
        # Conv_12 and cuda-11.8 stay. Admin_123 and render-07 do not.
        most_digits = 3 if versioned or _takes_number(before) else 0 if "-" in word else 2
        if not (len(part) <= most_digits if part.isdigit() else (versioned and len(part) < 3) or _is_public_part(part)):
            return False
    return True


def _parts(word: str) -> list[str]:
    return re.findall("[A-Za-z0-9]+", re.sub(rf"{ALIAS.pattern}|(?<![^-_]){VERSION.pattern}(?![^-_])", "", word))


def _takes_number(word: str) -> bool:
    return any(word.lower() in listed(name) for name in ("numbered", "models"))


def _is_public_part(part: str) -> bool:
    """Letters and digits with nothing between them, such as cudaMemcpy2DAsync."""
    if is_plain_word(part) or NUMBER.fullmatch(part) or _is_gpu(part):
        return True
    if re.fullmatch("[A-Za-z]+[0-9]{1,3}", part) and _takes_number(part.rstrip("0123456789")):
        return True
    pieces = PIECE.findall(part)
    for before, piece in zip(["v", *pieces], pieces):
        most_digits = 3 if _takes_number(before) else 2 if _is_package(before) else 0
        if not (len(piece) <= most_digits if piece.isdigit() else is_plain_word(piece)):
            return False
    # A random string falls into short pieces, and most of those are words.
    short = sum(len(piece) < 3 for piece in pieces if piece.isalpha())
    return short <= max(sum(len(piece) > 3 for piece in pieces), len(pieces) < 3)


def _is_package(name: str) -> bool:
    return name.lower().replace("-", "_") in listed("packages")


def _is_gpu(name: str) -> bool:
    return bool(re.fullmatch(r"(?i)[a-z]{1,3}[0-9]{1,4}[a-z]{0,2}", name) and gpus.find(name))


def names_product(text: str) -> bool:
    """Whether it has the name of a public package, a model, a library or a GPU in it."""
    parts = _parts(text)
    stems = [part.rstrip("0123456789") for part in parts]
    pairs = [f"{first}_{second}" for first, second in zip(parts, parts[1:])]
    is_package = any(map(_is_package, [*parts, *stems, *pairs]))
    return is_package or _names_model(text) or any(map(_is_gpu, parts)) or bool(LIBRARY.fullmatch(text))


def _names_model(text: str) -> bool:
    return any(re.sub("[0-9].*", "", part.lower()) in listed("models") for part in _parts(text))


def is_site(host: str) -> bool:
    """A project's own site, or a public index or mirror. Anyone can have a name under some of these domains."""
    for ending, names in load("public")["sites"].items():
        *subdomains, name = host.lower()[: -len(ending) - 1].split(".")
        if host.lower().endswith(f".{ending}") and name in names.split():
            return listed("subdomains").issuperset(subdomains)
    return False


def is_setting(label: str) -> bool:
    """Whether we know what stands under this label."""
    pieces = [piece.lower() for piece in PIECE.findall(label) if not piece.isdigit()] or [label[-2:]]  # or Chinese
    return bool(CONSTANT.fullmatch(label)) or _is_package(label) or listed("settings").issuperset(pieces)


def is_public_folder(name: str) -> bool:
    """Whether a part of a path may stay. People name their work with ordinary words, so those do not count."""
    if any(form.fullmatch(name) for form in (LIBRARY, GPU_UUID, VERSION, YEAR)) or is_site(name):
        return True
    stem = EXTENSION.sub("", name)
    published = _names_model(stem) or (names_product(stem) and VERSION.search(stem))  # such as a wheel
    if _is_package(stem) or (published and is_public(stem)):
        return True
    pieces = FOLDER_PIECE.findall(stem.lower())
    return all(
        piece in listed("folders") or _is_package(piece) or re.fullmatch("[0-9]{1,3}", piece) for piece in pieces
    )


def public_characters(chinese: str) -> list[bool]:
    """Chinese has no spaces: a character stays if it makes a known word with a neighbour."""
    pairs = _chinese_pairs()
    return [
        character in PARTICLES or chinese[at : at + 2] in pairs or chinese[max(at - 1, 0) : at + 1] in pairs
        for at, character in enumerate(chinese)
    ]
