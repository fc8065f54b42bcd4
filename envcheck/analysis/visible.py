"""How the driver reads CUDA_VISIBLE_DEVICES, and how to name GPUs in it."""

from __future__ import annotations

import re
import unicodedata
from typing import NamedTuple, Sequence

from ..facts import Facts, Gpu

VARIABLE, ORDER = "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"
UUID = r"(?:GPU|MIG)-[0-9A-Za-z/-]+"


class Selection(NamedTuple):
    items: list[str]  # those that count
    rejected: str | None  # the item that ended the list early


def select(value: str, gpus: Sequence[Gpu]) -> Selection:
    """The list ends at the first invalid item, and a repeated item hides every card."""
    items: list[str] = []
    cards = [gpu for gpu in gpus if gpu.mig != "instance"]
    by_uuid = value.strip().startswith(("GPU-", "MIG-"))
    for item in (part.strip() for part in value.split(",")):
        index = re.match(r"\+?[0-9]{1,9}", item)
        if by_uuid:
            matches = sum(gpu.uuid.lower().startswith(item.lower()) for gpu in gpus if item[4:])
            valid = item.startswith("MIG-GPU-") or matches == 1
        else:
            valid = index is not None and int(index[0]) < len(cards)
        if not item or not valid:
            return Selection(items, item or None)
        name = item if by_uuid or index is None else str(int(index[0]))
        if name in items:
            return Selection([], item)
        items.append(name)
    return Selection(items, None)


def meant(value: str) -> list[str]:
    """The items of a list that CUDA misreads: 0-3, "0 1", [0,1], cuda:0, a Chinese comma. Empty for any other."""
    if all(re.fullmatch(rf"[+-]?[0-9]*|{UUID}", part.strip()) for part in value.split(",")):
        return []
    plain = unicodedata.normalize("NFKC", value)
    items = re.findall(UUID, plain)
    if items or re.search(r"(?<![0-9 ]) *-[0-9]", plain):  # a negative index is the usual way to ask for no GPU
        return items
    for first, last in re.findall(r"([0-9]{1,3})(?: *(?:[-~\u2013]|\.\.) *([0-9]{1,3}))?", plain):
        items += map(str, range(int(first), int(last or first) + 1))
    return list(dict.fromkeys(items))


def _has_indices(facts: Facts) -> bool:
    """An index cannot name a MIG instance, and without CUDA's listing none is known."""
    return all(gpu.cuda_index is not None and not gpu.mig for gpu in facts.visible_gpus)


def entry(facts: Facts, gpu: Gpu) -> str:
    """The user's own entry for a GPU, or CUDA's index. A UUID comes last: torch 1.13 and Paddle's --gpus read none."""
    if gpu.uuid and not _has_indices(facts):
        return gpu.uuid
    if gpu.cuda_index is None:
        return gpu.id
    own = facts.environment.get(VARIABLE, "").split(",")[gpu.cuda_index : gpu.cuda_index + 1]
    item = re.search(rf"{UUID}|[0-9]+", "".join(own))
    return item[0] if item else str(gpu.cuda_index)


def variables_to_keep(facts: Facts, gpus: Sequence[Gpu]) -> dict[str, str]:
    """The variables for a user to keep just these GPUs. Unless they have a list, the numbers are nvidia-smi's."""
    renumbered = any(str(gpu.cuda_index) != gpu.id for gpu in facts.gpus)
    all_known = [gpu.id for gpu in facts.visible_gpus] == [str(index) for index in range(len(facts.gpus))]
    if VARIABLE not in facts.environment and _has_indices(facts) and renumbered and all_known:
        return {ORDER: "PCI_BUS_ID", VARIABLE: ",".join(gpu.id for gpu in gpus)}
    return {VARIABLE: ",".join(entry(facts, gpu) for gpu in sorted(gpus, key=lambda gpu: gpu.cuda_index or 0))}
