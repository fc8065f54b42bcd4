"""Recognises a file by its first bytes, and reads its GPU code with the reader for that format."""

import re
from dataclasses import replace
from typing import Iterable, Iterator, List, Optional

from ..facts import Binary
from . import elf, elf_links, fatbin, pe, static_library
from .cubin import read_cubin, read_ptx
from .layout import GpuSections, Links
from .source import Damaged, Source, Unsupported
from .summary import summarise

MAGICS = (elf.MAGIC, pe.MAGIC, static_library.MAGIC, static_library.THIN_MAGIC, fatbin.MAGIC)

# What holds other files.
SNIFFED = 512
GZIP, ZSTD, XZ = b"\x1f\x8b\x08", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ\0"
BZIP2 = tuple(b"BZh%d1AY&SY" % level for level in range(1, 10))
ZIP_MAGICS, ZIP_ENDINGS = (b"PK\3\4", b"PK\5\6"), (".whl", ".zip", ".conda")
DEBIAN_MAGIC = static_library.MAGIC + b"debian-binary"
FOREIGN_ARCHIVES = (b"7z\xbc\xaf\x27\x1c", b"Rar!\x1a\x07", b"\xed\xab\xee\xdb", b"hsqs")  # the last: RPM, SquashFS
TAR_NAME = r"(?i)\.(?:tar(?:\.(?:gz|zst|xz|bz2))?|tgz|txz|tbz2?)\Z"

_BINARY_NAME = r"(?i)\.(?:so(?:\.\d+)*|dll|pyd|a|cubin|fatbin)\Z"
_MACH_O = (b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_LINKER_SCRIPT = rb"(?m)^[ \t]*(?:INPUT|GROUP|OUTPUT_FORMAT) ?\("
_IMPORT_RECORD = b"\0\0\xff\xff\0\0"
_REGISTRATION_MAGIC = b"\xb1\x43\x62\x46"
_REGISTRATION_SIZE = 24
_SMALLEST_CONTAINER = 256


def has_native_name(path: str) -> bool:
    return path.endswith(".ptx") or re.search(_BINARY_NAME, path) is not None


def may_be_native(name: str, start: bytes) -> bool:
    return has_native_name(name) or start.startswith(MAGICS)


def is_native(name: str, file: Source) -> bool:
    if has_native_name(name):
        return True
    start = file.peek(0, 8)
    return pe.has_signature(file) if start.startswith(pe.MAGIC) else start.startswith(MAGICS)


def is_bundle(name: str, start: bytes) -> bool:
    """By its first SNIFFED bytes, or else by its name: then it is a damaged one."""
    if start.startswith((GZIP, ZSTD, XZ, *BZIP2, *ZIP_MAGICS, DEBIAN_MAGIC, *FOREIGN_ARCHIVES)):
        return True
    return start[257:262] == b"ustar" or name.lower().endswith(ZIP_ENDINGS) or re.search(TAR_NAME, name) is not None


def read_binary(path: str, file: Source, thorough: bool) -> Binary:
    file = file.as_file()
    try:
        return _read(path, file, thorough, fatbin.Reader(file))
    except Damaged as error:
        return Binary(path, "damaged", str(error))
    except Unsupported as error:
        return Binary(path, "unsupported", str(error))


def read_links(file: Source) -> Optional[Links]:
    start = file.peek(0, len(elf.MAGIC))
    if start == elf.MAGIC:
        return elf_links.read_links(file)
    return pe.Image(file).links() if start.startswith(pe.MAGIC) else None


def _read(path: str, file: Source, thorough: bool, reader: fatbin.Reader) -> Binary:
    start = file.peek(0, len(static_library.MAGIC))
    if start.startswith(elf.MAGIC):
        header = elf.read_header(file)
        if header.machine == elf.CUDA_MACHINE:
            return summarise(path, file, [read_cubin(file, header)])
        sections = elf.gpu_sections(file, header)
        links = elf_links.read_links(file, with_versions=False)
        binary = _read_host(path, file, reader, [sections], thorough, is_linked=header.kind != elf.OBJECT)
        return replace(binary, linked=links.needed if links else ())
    if start.startswith(pe.MAGIC) and pe.has_signature(file):
        image = pe.Image(file)
        binary = _read_host(path, file, reader, [image.gpu_sections()], thorough, is_linked=True, is_windows=True)
        return replace(binary, linked=image.links().needed)
    if start == static_library.MAGIC:
        return _read_host(path, file, reader, _archived_objects(file), thorough, is_linked=False)
    if start.startswith(fatbin.MAGIC):
        code = list(reader.walk(file))
        return _unless_only_lto(summarise(path, file, code), code)
    ptx = read_ptx(file)
    if ptx is None:
        raise why_foreign(path, file)
    return summarise(path, file, [ptx])


def _read_host(
    path: str,
    file: Source,
    reader: fatbin.Reader,
    objects: Iterable[GpuSections],
    thorough: bool,
    is_linked: bool,
    is_windows: bool = False,
) -> Binary:
    code: List[fatbin.Container] = []
    resources: List[fatbin.Container] = []
    has_containers = unsearched = False
    resource_size = 0
    for sections in objects:
        resource_size += sum(section.size for section in sections.resources)
        if resource_size > file.size:  # each would be searched in full
            raise Damaged("its sections overlap")
        finished = [container for section in sections.code for container in reader.walk(section, is_windows)]
        relocatable = [container for section in sections.relocatable for container in reader.walk(section, is_windows)]
        registered = sum(_registered(section, is_windows) for section in sections.registrations)
        present = len(finished) + len(relocatable)
        # Only where zeros could be the missing ones: a statically linked cuDNN keeps its containers among its data.
        blank = sum(container.padding for container in finished + relocatable)
        if 0 < (registered - present) * _SMALLEST_CONTAINER <= blank:
            raise Damaged(f"it registers {registered} containers of GPU code, but holds {present}")
        has_containers = has_containers or present > 0
        # Once linked, relocatable code is a leftover that the driver never picks.
        code += finished if finished or is_linked else relocatable
        if thorough:
            resources += [container for section in sections.resources for container in reader.search(section)]
        elif sections.resources:
            unsearched = True
    if not (has_containers or resources or unsearched):
        return Binary(path, "no-gpu-code")
    binary = replace(summarise(path, file, code, resources), unsearched=unsearched)
    return _unless_only_lto(binary, code)


def _registered(section: Source, is_windows: bool) -> int:
    if is_windows:  # incremental linking pads the records
        return section.peek(0, 2 * _REGISTRATION_SIZE * fatbin.MAX_CONTAINERS).count(_REGISTRATION_MAGIC)
    return section.size // _REGISTRATION_SIZE


def _unless_only_lto(binary: Binary, code: List[fatbin.Container]) -> Binary:
    if not binary.groups and not binary.unsearched and any(container.has_lto for container in code):
        raise Unsupported("its only GPU code is LTO IR, whose targets are settled when it is linked")
    return binary


def _archived_objects(file: Source) -> Iterator[GpuSections]:
    has_foreign = has_imports = False
    for member in static_library.members(file):
        start = member.peek(0, 64)
        if start.startswith(elf.MAGIC):
            header = elf.read_header(member)
            has_foreign = has_foreign or header.machine == elf.CUDA_MACHINE
            yield elf.gpu_sections(member, header)
        elif start.startswith(_IMPORT_RECORD):
            has_imports = True
        elif any(start):
            has_foreign = True
        elif start:
            raise Damaged("an archive member is blank")
    # The few objects in a Windows import library only describe its DLL.
    if has_foreign and not has_imports:
        raise Unsupported("an archive with members that are not ELF objects")


def why_foreign(path: str, file: Source) -> Exception:
    start = file.peek(0, 4096)
    if not start:
        return Damaged("the file is empty")
    if start.startswith(static_library.THIN_MAGIC):
        return Unsupported("a thin archive, whose members are other files")
    if start.startswith(FOREIGN_ARCHIVES):
        return Unsupported("an archive of a kind that envcheck does not open; unpack it, and name the folder")
    if start.startswith(_MACH_O):
        return Unsupported("a macOS file")
    if re.search(_LINKER_SCRIPT, start):
        return Unsupported("a linker script, which names other files")
    if not any(start):
        return Damaged("the file begins with nothing but zeros")
    if re.search(_BINARY_NAME, path):
        return Damaged("it does not begin as a file of that name should")
    return Unsupported("not a library, program, object, fat binary, cubin or PTX file, nor an archive of them")
