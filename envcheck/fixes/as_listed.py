"""The facts that installing a list of packages would leave, predicted from the catalogue."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterator, Sequence

from ..facts import Binary, CodeGroup, Facts, Framework, Library, Listing, Need, Overlap, Package
from ..frameworks import reader
from ..queries import architectures, listed, pins
from ..queries.listed import Match
from ..specifiers import allows, parse
from ..tables import libraries, loading, wheels
from ..tables.builds import Build
from ..tables.frameworks import description, descriptions
from ..tables.versions import major, short

NEVER_FROZEN = {"pip", "setuptools", "wheel"}
SHARE_THEIR_FILES = ("cudnn", "nccl", "cusparselt")  # under every CUDA, their wheels install the same paths


def first_installed(facts: Facts, listing: Listing) -> Facts:
    """Also tells `pip freeze` from a file that names only what its project imports: it has all that those require."""
    builds = [match.build for match in listed.matches(replace(facts, listing=listing)) if match.build]
    required = {parse(line).name for build in builds for line in (*build.requires, *build.pins)}
    required |= {
        part
        for build in builds
        for edition in description(build.framework).editions
        for part in edition.parts
        if edition.distribution == build.distribution
    }
    pinned = {entry.name for entry in listing.entries if entry.version or entry.origin != "index"}
    has_all = bool(required) and len(pinned) == len(listing.entries) and required <= pinned | NEVER_FROZEN
    return installed(facts, replace(listing, complete=listing.complete or has_all))


def installed(facts: Facts, listing: Listing) -> Facts:
    """`facts` has the machine, with the libraries of its system."""
    facts = replace(facts, listing=listing, frameworks=(), packages=(), needs=(), binaries=())
    matches = [match for match in listed.matches(facts) if match.gap != "extra"]
    facts = replace(facts, packages=tuple(_packages(facts, matches).values()))
    frameworks, needs, binaries = [], [], []
    for name in descriptions():
        own = [match for match in matches if wheels.framework_of(match.entry.name) == name]
        if own:
            framework, build = _framework(name, own)
            frameworks.append(framework)
            needs += _needs_of_framework(facts, framework, build) if build else []
            binaries += _code(build, name) if build else []
    for match in matches:
        if match.build and wheels.is_native(match.entry.name):
            needs += _needs_of_package(facts, match.build)
            binaries += [] if listed.flavour(match.entry) else _code(match.build, match.entry.name)
    facts = replace(facts, frameworks=tuple(frameworks))
    facts = replace(facts, needs=(*needs, *_missing_variants(facts)))
    return replace(facts, binaries=(*binaries, *_cudnn_code(facts)), overlaps=tuple(_overlaps(facts)))


def _packages(facts: Facts, matches: Sequence[Match]) -> dict[str, Package]:
    packages = {
        entry.name: Package(entry.name, entry.version, (), entry.origin == "index", entry.origin == "conda")
        for entry in listed.entries(facts)
        if entry.origin != "extra"
    }
    wanted = [entry.name + entry.specifier for entry in listed.entries(facts) if entry.name.startswith("nvidia-")]
    for entry, build in ((match.entry, match.build) for match in matches if match.build):
        own = build.pins if entry.origin != "conda" else ()
        on_torch = [line for line in wheels.requires(build) if parse(line).name == "torch"]
        packages[entry.name] = replace(packages[entry.name], requires=(*own, *on_torch))
        wanted += [*own, *(pin for extra in entry.extras for pin in build.extras.get(extra, ()))]
    for name in dict.fromkeys(parse(line).name for line in wanted):
        if name not in packages or not packages[name].version:
            packages[name] = Package(
                name, newest(name, [one.specifier for one in map(parse, wanted) if one.name == name])
            )
        cudnn = _cudnn_release(name, packages[name].version)
        for pin in map(parse, cudnn.pins if cudnn else ()):
            packages.setdefault(pin.name, Package(pin.name))
    return packages


def newest(name: str, specifiers: Sequence[str]) -> str:
    """The version that an installer would take. Only cuDNN's matters, so of the others only a pin is known."""
    exact = (parse(name + one).version for one in specifiers if one.startswith("=="))
    allowed = (one.version for one in wheels.releases(name) if all(allows(each, one.version) for each in specifiers))
    return next(allowed, "") or next(exact, "")


def _cudnn_release(name: str, version: str) -> Build | None:
    return next((one for one in wheels.releases(name) if one.version == version), None)


def _framework(name: str, own: Sequence[Match]) -> tuple[Framework, Build | None]:
    """Of editions that share a folder the last one installed wins, and a list does not say which that will be."""
    known = description(name)
    plugins = [match for match in own if (edition := known.edition(match.entry.name)) and edition.plugin]
    base = max((match for match in own if match not in plugins), key=lambda one: one.device == "cpu", default=own[0])
    deciding = max(plugins, key=lambda one: one.device == "cuda", default=base)
    build, device = deciding.build, deciding.device
    framework = Framework(
        name=name,
        distribution=base.entry.name,
        version=base.entry.version,
        source=deciding.entry.place,
        gpu_build=device == "cuda" if device else None,
        cuda=build.cuda if build else deciding.cuda,
        plugin=deciding.entry.name if plugins else "",
        accelerator=device if device not in ("", "cuda", "cpu") else "",
    )
    if not build:
        return framework, None
    return replace(
        framework,
        cudnn=build.cudnn,
        declared_archs=tuple(build.archs) if build.confirmed else (),
        pip_libraries=name == "paddle" and major(build.version) >= 3,
        extras=tuple(build.extras),
        extra_pins=build.all_pins if build.extras else (),
    ), build


def _code(build: Build, package: str) -> list[Binary]:
    if not build.file:
        return []
    (group,) = architectures.declared(build.archs)
    with_ptx = replace(group, ptx_isa=build.ptx_isa, zstd=build.zstd, weight=round(100 * build.ptx_share))
    rest = CodeGroup(group.sass, zstd=build.zstd, weight=100 - with_ptx.weight)
    return [
        Binary(build.file, package=package, groups=(with_ptx, rest) if rest.weight else (with_ptx,), toolkit=build.cuda)
    ]


def _needs_of_framework(facts: Facts, framework: Framework, build: Build) -> list[Need]:
    own, package = reader(framework, facts.host.system), facts.package(build.distribution)
    opened = {one.family: tuple(one.names) for one in own.opens() if one.required and one.names}
    wanted = {**opened, **{libraries.family_of(name): (name,) for name in build.links if not libraries.is_part(name)}}
    needs = []
    for family, names in wanted.items():
        need = Need(framework.name, family, names, wheel_via=own.wheel_via(family))
        needs += [_with_found(facts, need, build.cuda)] if family not in libraries.DRIVER_FAMILIES else []
    # It requires its wheels, or holds its libraries itself. Which those are is not known for a vendor's build.
    brings_its_own = build.pins or framework.pip_libraries or not opened or (package and package.by_conda)
    return [need for need in needs if need.found or not brings_its_own]


def _needs_of_package(facts: Facts, build: Build) -> list[Need]:
    """One that is built on a framework loads the framework's libraries."""
    name = build.distribution
    if wheels.built_on()[name]:
        return [Need(name, "cudart", ("libcudart.so",), found=Library("cudart", origin="bundled"))]
    names, cuda = list(build.links), build.cuda
    for row in loading.rows("opens", name, build.version):
        cuda = row["cuda"]
        suffixes = {family: libraries.soname_suffix(family, f"{cuda}.9") for family in row["families"]}
        names += [libraries.file_for(family, suffix, False) for family, suffix in suffixes.items()]
    needs = (Need(name, libraries.family_of(file), (file,)) for file in names if facts.host.system == "linux")
    return [_with_found(facts, need, cuda) for need in needs if need.family not in libraries.DRIVER_FAMILIES]


def _missing_variants(facts: Facts) -> Iterator[Need]:
    """bitsandbytes holds a library for each CUDA, and loads the one for PyTorch's."""
    torch = facts.framework("torch")
    for package in facts.packages if torch and torch.cuda and facts.host.system == "linux" else ():
        for rule in loading.rows("variants", package.name, package.version) if package.version else ():
            rows = (
                row for row in loading.rows("releases", package.name) if short(row["version"]) == short(package.version)
            )
            offered: list[str] = next((row["cuda"].split() for row in rows), [])
            if torch and offered and not loading.chosen_variant(rule, package.version, offered, torch.cuda):
                name = f"{rule['file']}{torch.cuda.replace('.', '')}.so"
                yield Need(package.name, loading.VARIANT, (name,), required=False)


def _with_found(facts: Facts, need: Need, cuda: str) -> Need:
    """NVIDIA's wheel if the package looks there, else the system's library. `bundled` tells that a wheel is listed."""
    wheel, name = facts.package(libraries.pip_name(need.family, cuda)), need.names[0]
    if wheel and need.family == "cudnn" and major(libraries.suffix_of(name)) not in (0, major(wheel.version)):
        wheel = None
    for copy in facts.libraries if not wheel or need.wheel_via != "search" else ():
        if copy.family == need.family and (copy.has_bare_name if name.endswith(".so") else copy.soname in need.names):
            return replace(need, found=copy)
    if not wheel or not need.wheel_via:
        return replace(need, bundled=wheel is not None)
    version = short(wheel.version, 3) if need.family == "cudnn" else wheel.version
    library = Library(need.family, wheel.name, version, name, "pip", wheel.name, str(major(cuda)))
    return replace(need, found=library, via="preload" if need.wheel_via == "preload" else "")


def _cudnn_code(facts: Facts) -> Iterator[Binary]:
    for wheel in facts.packages:
        users = tuple(need.package for need in facts.needs if need.found and need.found.package == wheel.name)
        release = _cudnn_release(wheel.name, wheel.version) if users else None
        yield from (replace(binary, loaded_by=users) for binary in (_code(release, wheel.name) if release else ()))


def _overlaps(facts: Facts) -> Iterator[Overlap]:
    """Which of them wins depends on the order of the install."""
    for family in SHARE_THEIR_FILES:
        rivals = tuple(package.name for package in facts.packages if pins.is_wheel_of(package.name, family))
        if len(rivals) > 1:
            yield Overlap(f"nvidia/{family}", rivals)
