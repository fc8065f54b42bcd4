"""Fuzz one of our parsers with atheris (`pip install -e '.[test,fuzz]'`), under a memory cap.

    python scripts/fuzz.py TARGET [SECONDS] [libFuzzer's options...]

An input that raises, hangs or passes the cap is saved as TARGET-crash-..., -timeout-... or -oom-... in the current
folder. Make a test of it.
"""

import contextlib
import gzip
import json
import lzma
import resource
import sys
import tarfile
import tempfile
import textwrap
import zipfile
from functools import partial
from pathlib import Path
from typing import Callable, List, NamedTuple

try:
    import atheris
except ImportError:
    sys.exit("fuzz.py needs atheris and the tests' packages: pip install -e '.[test,fuzz]'")

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

with atheris.instrument_imports(include=["envcheck"]):
    from envcheck.binaries import read_file, read_links
    from envcheck.binaries.bundles import read_bundle
    from envcheck.errors import InputError
    from envcheck.facts import Facts
    from envcheck.probes.files import LARGEST
    from envcheck.probes.image.collect import collect_image
    from envcheck.probes.image.opening import opened
    from envcheck.probes.options import Options
    from envcheck.probes.targets import target_gpus
    from envcheck.reports.diff import compare
    from envcheck.reports.read import parse_saved
    from envcheck.reports.redact import redact
    from envcheck.reports.ticket import ticket
    from envcheck.rules import judge
    from tests.logs import cases, harness, promises
    from tests.reports import machines

from tests.binaries import build
from tests.images import build as images
from tests.machines.software import paddle

MEMORY_MB = 512
ADDRESS_SPACE = 2 << 30  # makes a huge allocation fail even if it is never touched
SECONDS_PER_INPUT = 5

CONTAINERS = [
    ["sm_70", "sm_90a", "compute_75:7.8"],
    [build.entry("sm_80", payload=b"\xf0\x20" + build.cubin(80, "12.4")[:47], flags=build.LZ4, unpacked=9000)],
]
SECTIONS = {
    **build.gpu_sections(CONTAINERS),
    "__nv_relfatbin": build.container(["compute_70"]),
    ".cask_resource": b"data" + build.container(["sm_100f"]),
}
LOWER_LAYER = build.tarball(images.base())


class Target(NamedTuple):
    check: Callable[[Path], None]  # parses the file, and raises if the parser broke a promise
    seeds: Callable[[Path], List[bytes]]  # may use the path as scratch


def check_binary(path: Path) -> None:
    binary = read_file(str(path), thorough=True)
    assert binary.status in ("read", "no-gpu-code") or binary.detail
    assert binary.status != "unreadable", binary.detail
    assert binary.status == "read" or not binary.groups
    read_links(str(path))


def check_wheel(path: Path) -> None:
    for binary in read_bundle(str(path), lambda name: name.endswith("A"), thorough=True).binaries:
        assert binary.status != "unreadable", binary.detail


def elf_seeds(_: Path) -> List[bytes]:
    note = {".text.k": b"x", ".note.nv.tkinfo": b"release 13.0 -arch sm_100f"}
    return [
        build.shared_object(SECTIONS, ["libc.so.6"], "a.so", "/a", "$ORIGIN", {"libc.so.6": {"GLIBC_2.17": False}}),
        build.archive({"/": bytes(4), "a.o/": build.elf(SECTIONS)}),
        build.cubin(70, "11.8"),
        build.elf(note, kind=2, machine=190, abi=8, flags=100 << 8),
    ]


def pe_seeds(_: Path) -> List[bytes]:
    return [build.pe(SECTIONS, ["a.dll", "b.dll"], ["c.dll"])]


def fatbin_seeds(_: Path) -> List[bytes]:
    return [build.fatbin(CONTAINERS), b"/* a */ // b\n.version 7.0\n.target sm_90a\n.entry k() {}"]


def wheel_seeds(path: Path) -> List[bytes]:
    members = {"a.so": elf_seeds(path)[0], "b.pyd": pe_seeds(path)[0], "METADATA": b"Name: a"}
    return [build.wheel(path, members, method).read_bytes() for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)]


def with_header_sums(data: bytes) -> bytes:
    """A tar header has a checksum, at which nearly every mutation would stop."""
    records = [bytearray(data[offset : offset + 512]) for offset in range(0, len(data), 512)]
    for record in records:
        if len(record) == 512 and record[257:262] == b"ustar":
            record[148:156] = b" " * 8
            record[148:156] = b"%06o\0 " % sum(record)
    return b"".join(records)


def check_layer(path: Path) -> None:
    """The input is an upper layer, of an image whose own checksums are right."""
    layer = with_header_sums(path.read_bytes())
    images.save(path, images.oci([LOWER_LAYER, layer], partial(gzip.compress, compresslevel=1)))
    with contextlib.suppress(InputError), opened(str(path), "x86_64") as (files, _):
        for name in files.walk("/"):
            real = files.resolve(name)
            assert real.startswith("/") and ".." not in real.split("/")
            assert len(files.read_bytes(name)) == (min(files.size_of(real), LARGEST) if files.is_file(name) else 0)
            files.read_binary(name)


def layer_seeds(_: Path) -> List[bytes]:
    site = {name: data for name, data in paddle().members().items() if "__init__" not in name}
    layers = [
        {"usr/local/.wh.bin": "", "etc/.wh..wh..opq": "", "../x": Path("../../etc"), "x/passwd": "a:x:1:1::/:/"},
        {"a" * 120: None, "b": images.entry(tarfile.LNKTYPE, "etc/passwd"), "lib64/libcudnn.so": elf_seeds(_)[0]},
        {
            **images.under(images.SITE, {**site, "paddle/__init__.py": "", "a.pth": "../x"}),
            "usr/local/pyvenv.cfg": "home = /",
        },
    ]
    kinds = (tarfile.PAX_FORMAT, tarfile.GNU_FORMAT)
    return [build.tarball(layer, kind).rstrip(b"\0") + bytes(1024) for layer in layers for kind in kinds]


def check_archive(path: Path) -> None:
    path.write_bytes(with_header_sums(path.read_bytes()))
    try:
        facts = collect_image(str(path), Options(target_gpus=target_gpus(["T4"])))
    except InputError:
        return
    assert "envcheck-bug" not in [finding.code for finding in judge(facts).findings]


def archive_seeds(_: Path) -> List[bytes]:
    """Their names hold no checksums, so that a changed manifest is still read."""
    config = json.dumps({"os": "linux", "config": {"Env": ["PATH=/usr/local/bin"], "User": "app", "WorkingDir": "/"}})
    parts = {"blobs/x/c": config, "blobs/x/l": LOWER_LAYER.rstrip(b"\0") + bytes(1536)}
    manifest = json.dumps({"config": {"digest": "x:c"}, "layers": [{"digest": "x:l"}]})
    docker = {"manifest.json": json.dumps([{"Config": "blobs/x/c", "RepoTags": ["a:1"], "Layers": ["blobs/x/l"]}])}
    oci = {"index.json": json.dumps({"manifests": [{"digest": "x:m", "annotations": {}}]}), "blobs/x/m": manifest}
    return [build.tarball({**parts, **listing}).rstrip(b"\0") + bytes(1536) for listing in (docker, oci)]


def tarball_seeds(path: Path) -> List[bytes]:
    plain = build.tarball({"a.so": elf_seeds(path)[0], "b.whl": wheel_seeds(path)[1]})
    return [plain, gzip.compress(plain), lzma.compress(plain), build.archive({"debian-binary": b"2", "data": plain})]


def log_seeds(_: Path) -> List[bytes]:
    logs = [path.read_bytes() for path in sorted(harness.SAMPLES.glob("*.log"))]
    logs += [firing.encode() for firing, _ in cases.CASES.values()]
    return [*logs, gzip.compress(logs[0]), logs[0].decode().encode("utf-16")]


def check_report(path: Path) -> None:
    try:
        facts = parse_saved(path.read_bytes()).facts
    except InputError as error:
        assert "\n" not in str(error)
        return
    result = judge(facts)
    assert parse_saved(ticket(result).encode()).facts == facts
    compare([("saved", result), ("redacted", judge(redact(facts)))]).text()


def report_seeds(_: Path) -> List[bytes]:
    log = machines.log_of("(env) marta@wren:~$ ssh 10.1.2.3", r"C:\Users\张伟\a b\x.py https://a:b@c.org/d?token=e")
    whole, small = (judge(facts) for facts in (machines.machine("H100"), Facts("log", logs=(log,))))
    quoted = textwrap.indent(ticket(small), "> ").encode("utf-16")
    return [quoted, *(json.dumps(one.to_json(compact=True), ensure_ascii=False).encode() for one in (whole, small))]


TARGETS = {
    "report": Target(check_report, report_seeds),
    "log": Target(lambda path: promises.check(path.read_bytes()), log_seeds),
    "elf": Target(check_binary, elf_seeds),
    "pe": Target(check_binary, pe_seeds),
    "fatbin": Target(check_binary, fatbin_seeds),
    "wheel": Target(check_wheel, wheel_seeds),
    "tarball": Target(check_wheel, tarball_seeds),
    "layer": Target(check_layer, layer_seeds),
    "image": Target(check_archive, archive_seeds),
}


def fuzz(name: str, seconds: str = "60", *options: str) -> None:
    target = TARGETS[name]
    scratch = Path(tempfile.gettempdir(), f"envcheck-fuzz-{name}")  # kept, so that the next run goes on from it
    corpus, path = scratch / "corpus", scratch / "input"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.seeds(path)):
        (corpus / f"seed-{number}").write_bytes(seed)

    def try_input(data: bytes) -> None:
        path.write_bytes(data)
        target.check(path)

    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
    limits = [f"-max_total_time={seconds}", f"-rss_limit_mb={MEMORY_MB}", f"-timeout={SECONDS_PER_INPUT}"]
    atheris.Setup([sys.argv[0], str(corpus), f"-artifact_prefix={name}-", *limits, *options], try_input)
    atheris.Fuzz()


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
        sys.exit(f"usage: fuzz.py {{{','.join(TARGETS)}}} [SECONDS] [libFuzzer's options...]")
    fuzz(*sys.argv[1:])
