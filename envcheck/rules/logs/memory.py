"""Memory that ran out, by a log: whose it was follows from the numbers in the message."""

from __future__ import annotations

import re
from typing import NamedTuple

from ...facts import Event
from ...findings import Draft, Fix, Manual
from ...fixes.actions import SetInShell
from ...text import Text, size
from .advice import of_clue
from .log_view import CERTAIN, LIKELY, MESSAGE_LINES, POSSIBLE, RULES, LogView

GIB = 2**30
# What is neither free nor in the job's tensors also holds its CUDA context, its NCCL buffers and the desktop.
OVERHEAD = 2 * GIB
OTHERS_SHARE = 1 / 3  # below this, the job is what fills the card
WHOLE_CARD = 0.95  # a reservation that leaves nothing for cuDNN and cuBLAS
FULL_CARD = 0.8
SMALL_REQUEST = 16 * 2**20
SIZES = {"wanted", "free", "total", "own", "cached", "reserved", "allocated", "used"}
PADDLE_FRACTION = "FLAGS_fraction_of_gpu_memory_to_use"
WORKLOAD, OCCUPIED, RESERVATION = "log-job-too-large", "log-memory-taken", "log-reservation-failed"

OWN_SUM = Text(
    "the job itself holds {own} of the card's {total}, and asked for more",
    "任务自身已占用 {total} 显存中的 {own}，仍在继续申请",
)
CARD_SUM = Text(
    "the job asked for {wanted} in one piece, with {free} of the card's {total} free",
    "任务一次申请了 {wanted}，而 {total} 显存中只剩 {free}",
)
FREE_SUM = Text("the job asked for {wanted}, with only {free} free", "任务申请了 {wanted}，而显存只剩 {free}")
TOO_LARGE = Text(
    "one allocation of {wanted} is larger than the whole card ({total})",
    "单次申请的 {wanted} 超过了整张卡的显存（{total}）",
)
OR_OTHERS = Text(
    "The log does not say who holds the rest: check with nvidia-smi that no other process does.",
    "日志没有说明其余显存被谁占用：请用 nvidia-smi 确认没有其他进程。",
)
EACH_WORKER = Text(
    "Each of the server's workers loads its own copy of the model: start fewer, or give each its own card with "
    "CUDA_VISIBLE_DEVICES.",
    "服务的每个 worker 都会各自加载一份模型：请减少 worker 数量，或用 CUDA_VISIBLE_DEVICES 为它们分配不同的卡。",
)
ALSO_OTHERS = Text(
    "About {others} is held outside the job's tensors: see with nvidia-smi whether that can be freed.",
    "另有约 {others} 不属于任务的张量：请用 nvidia-smi 查看能否释放。",
)
FRAGMENTED = Text(
    "{cached} is cached but unused, so PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True may be enough.",
    "有 {cached} 已缓存但未使用，设置 PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True 也许就能解决。",
)
HAD_ROOM = Text(
    "The card still had {free} free, so look also for a cap on this process, or on Windows a full page file.",
    "显卡当时仍有 {free} 空闲，因此也请检查该进程是否被限制了显存，Windows 上还应检查页面文件是否已满。",
)
OTHERS_SUM = Text(
    "others hold about {others} of the card's {total}; this job holds only {own}",
    "{total} 显存中约有 {others} 被其他进程占用，本任务只占 {own}",
)
RESERVATION_SUM = Text(
    "Paddle tried to reserve {wanted} at start, but only {free} of that card was free",
    "Paddle 启动时试图预留 {wanted}，但该卡只剩 {free}",
)


class Numbers(NamedTuple):
    """In bytes. None where the message does not say."""

    wanted: float | None = None
    free: float | None = None
    total: float | None = None
    own: float | None = None
    cached: float | None = None


def _bytes(text: str) -> float:
    match = re.match(r"([0-9]+(?:\.[0-9]+)?)([kmgt]?)", text.lower())
    return float(match[1]) * 1024 ** " kmgt".index(match[2] or " ") if match else 0


def _numbers(view: LogView) -> Numbers:
    """Those of the first message alone: other ranks and later runs have their own."""
    events = [event for event in view.all("out-of-memory") if not SIZES.isdisjoint(event.values)]
    said: dict[str, float] = {}
    for event in events:
        if event.quote.line < events[0].quote.line + MESSAGE_LINES:
            said = {**{name: _bytes(value) for name, value in event.values.items() if name in SIZES}, **said}
    own = said.get("own", said.get("reserved"))
    if own is None and "allocated" in said:
        own = said["allocated"] + said.get("cached", 0)
    total = said.get("total")
    if total is None and {"used", "free"} <= said.keys():  # Paddle's "allocated" is that of every process
        total = said["used"] + said["free"]
    cached = said["reserved"] - said["allocated"] if {"reserved", "allocated"} <= said.keys() else said.get("cached")
    return Numbers(said.get("wanted"), said.get("free"), total, own, cached)


def _allocation_failed(view: LogView) -> list[Draft]:
    wanted, free, total, own, cached = numbers = _numbers(view)
    sizes = {name: size(value) for name, value in numbers._asdict().items() if value is not None}
    smaller = of_clue(view, "out-of-memory", RULES[WORKLOAD].fix)
    fix, message, confidence = Fix(smaller, OR_OTHERS), None, LIKELY
    if view.has("server-workers"):
        fix = Fix(EACH_WORKER, fix)
    if wanted and total and wanted > total:
        fix, message, confidence = smaller, TOO_LARGE(**sizes), CERTAIN
    elif total and free is not None and own is not None:
        others, asked = total - free - own, wanted or free
        if others > max(OVERHEAD, total * OTHERS_SHARE) and asked + own < total and asked >= free / 2:
            message = OTHERS_SUM(others=size(others), **sizes)
            return view.report(OCCUPIED, "out-of-memory", message=message, fix=Manual("nvidia-smi"))
        fragments = FRAGMENTED(**sizes) if cached and cached > max(asked, total / 10) else ""
        room = HAD_ROOM(**sizes) if free > asked + GIB else ""
        shared = ALSO_OTHERS(others=size(others)) if others > OVERHEAD else ""
        fix, message = Fix(smaller, fragments, room, shared), OWN_SUM(**sizes)
        confidence = LIKELY if room or shared else CERTAIN
    elif view.has("self-test"):  # it needs a few megabytes
        return view.report(OCCUPIED, "out-of-memory", "self-test", confidence=LIKELY, fix=Manual("nvidia-smi"))
    elif own is None and (view.has("says-neighbour") or _full_from_the_start(view, wanted)):
        signs = (*_full_cards(view)[:1], *view.all("says-neighbour", "out-of-memory"))
        return view.report(OCCUPIED, *signs, confidence=POSSIBLE, fix=Manual("nvidia-smi"))
    elif wanted and free is not None and sizes["wanted"] != sizes["free"]:
        message = (CARD_SUM if total else FREE_SUM)(**sizes)
    return view.report(WORKLOAD, "out-of-memory", confidence=confidence, message=message, fix=fix)


def _reservation_failed(view: LogView) -> list[Draft]:
    wanted, free = (view.log.value("reservation-failed", name) for name in ("wanted", "free"))
    if wanted and free:
        message = RESERVATION_SUM(wanted=size(int(wanted)), free=size(int(free)))
        fix = Fix(Manual("nvidia-smi"), SetInShell(PADDLE_FRACTION, "0.5"))
        return view.report(RESERVATION, "reservation-failed", message=message, fix=fix)
    shares = map(_bytes, view.log.values("memory-fraction", "fraction"))
    if any(share >= WHOLE_CARD for share in shares) and view.has("gpu-call-failed", "library-no-memory"):
        signs = ("memory-fraction", "library-no-memory", "gpu-call-failed")
        return view.report(RESERVATION, *signs, confidence=LIKELY, fix=SetInShell(PADDLE_FRACTION, "0.9"))
    if not view.has("reservation-failed"):
        return []
    return view.report(
        RESERVATION, "reservation-failed", fix=of_clue(view, "reservation-failed", RULES[RESERVATION].fix)
    )


def _full_cards(view: LogView) -> list[Event]:
    cards = view.all("says-memory")
    return [card for card in cards if int(card.values["used"]) > FULL_CARD * int(card.values["total"])]


def _full_from_the_start(view: LogView, wanted: float | None) -> bool:
    """nvidia-smi is seldom run while the job lives, and a model that is still loading has taken little."""
    loading = view.has("loading-model") and bool(wanted and wanted < SMALL_REQUEST)
    return (loading or bool(_full_cards(view))) and not view.has("progress")


def _on_a_full_card(view: LogView) -> list[Event]:
    """A vague failure, beside an nvidia-smi that shows a card without room for a cuDNN handle."""
    full = _full_cards(view)
    failures = view.all("library-no-memory", "gpu-call-failed")
    return [full[0], *failures] if full and failures else []


def gpu_memory(view: LogView) -> list[Draft]:
    # A pool that cannot grow fails like one that cannot start. What the job holds tells them apart.
    if view.has("out-of-memory") and (_numbers(view).own or not view.has("reservation-failed")):
        return _allocation_failed(view)
    full_card = view.report(OCCUPIED, *_on_a_full_card(view), confidence=POSSIBLE, fix=Manual("nvidia-smi"))
    return _reservation_failed(view) or full_card
