"""What a kernel's steady loops issue for a unit of work, whatever its tile sizes and roles."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from . import sass
from .offline import HEAD_SIZE
from .results import Readings
from .sass import Loop, count

PER_WORK, PER_WORK_NO_NOPS = "Instructions for the same work", "The same without NOPs"
PER_MMA, PER_EX2 = "Instructions an MMA", "Instructions an ex2"
OVERLAPPED = "ex2 with an MMA in flight, %"

# In multiply-adds. A score takes a head's worth to make and as many to use.
GEMM_UNIT, SCORE = 10**6, 2 * HEAD_SIZE
ATTENTION_UNIT = 1000 * SCORE
SCORES_A_PACK = 2 * 32
DEPTH = 16

EX2 = r"MUFU\.EX2"
WGMMA_WAIT = re.compile(r"WARPGROUP\.DEPBAR.*(0x\w+)")
MOVE = re.compile(r"(?:U?MOV|R2UR|IMAD\.MOV|IMAD\.U32)\S* \w+, (?:RZ, RZ, )?(\w+)(?:\.reuse)?$")

# tilec keeps a constant in its register by or-ing it with a bit that is zero.
HELD = re.compile(r"U?LOP3\.LUT \w+, \w+, (0x\w+), U?RZ, 0xfc,")


class Role(NamedTuple):
    loop: Loop
    multiply_adds: float  # for which one warp's trip accounts

    @property
    def cost(self) -> float:
        return len(self.loop.trip) / self.multiply_adds


def constant_in(register: str, earlier: list[str]) -> int:
    for text in reversed(earlier):
        if re.match(rf"\S+ {register},", text):
            if not (move := MOVE.match(text) or HELD.match(text)):
                break
            if (register := move[1]).startswith("0x"):
                return int(register, 16)
    raise ValueError(f"a tcgen05 MMA's shape, in {register}, is not a constant")


def multiply_adds(text: str, earlier: list[str]) -> int:
    """The share of the warp that issues it."""
    if text.startswith("HMMA.16816"):
        return 16 * 8 * DEPTH
    if shape := re.match(r"HGMMA\.64x(\d+)x16", text):
        return 16 * int(shape[1]) * DEPTH
    if register := re.match(r"UTCHMMA.*idesc\[(\w+)\]", text):
        descriptor = constant_in(register[1], earlier)
        return 16 * (descriptor >> 24 & 31) * 8 * (descriptor >> 17 & 63) * DEPTH
    raise ValueError(f"an MMA of unknown shape: {text}")


def multiplier(loop: Loop) -> Role:
    if count("UTCHMMA", loop.trip) and count(r"BAR\.|LDTM", loop.trip):
        raise ValueError("the tcgen05 MMAs have no warp of their own")
    mmas = [(at, text) for at, text in enumerate(loop.trip) if sass.MMA.match(text)]
    return Role(loop, sum(multiply_adds(text, loop.before + loop.trip[:at]) for at, text in mmas))


def cheapest(roles: list[Role]) -> Role:
    """A role's other loops handle masks, so they are longer for the same work."""
    if not roles:
        raise ValueError("no steady loop was found")
    return min(roles, key=lambda role: role.cost)


def steady_roles(listing: str, is_attention: bool) -> Iterator[Role]:
    loops = list(sass.loops(listing))
    first = cheapest([multiplier(loop) for loop in loops if count(sass.MMA, loop.trip)])
    yield first
    if not is_attention or count(EX2, first.loop.trip):
        return
    # Packs count the scores, since an exponential may be a polynomial.
    packers = [loop for loop in loops if count(EX2, loop.trip) and count(sass.PACK, loop.trip)]
    softmax = cheapest([Role(s, count(sass.PACK, s.trip) * SCORES_A_PACK * SCORE) for s in packers])
    yield softmax
    # A thread has a row, here as in the softmax, so their trips cover as many scores.
    if rescalers := [loop for loop in loops if only_rescales(loop)]:
        yield cheapest([Role(loop, softmax.multiply_adds) for loop in rescalers])


def only_rescales(loop: Loop) -> bool:
    return bool(count("STTM", loop.body)) and not any(map(sass.is_work, loop.body))


def overlapped_ex2s(body: list[str]) -> int:
    """Those between the issue of one of this warp's wgmmas and the wait that ends it."""
    groups_in_flight, is_group_open, overlapped = 0, False, 0
    for position, text in enumerate(body * 2):  # the first trip finds what crosses the back edge
        if text.startswith("HGMMA"):
            is_group_open = "gsb" not in text  # only a group's last names the scoreboard
            groups_in_flight += not is_group_open
        elif wait := WGMMA_WAIT.match(text):
            groups_in_flight = min(groups_in_flight, int(wait[1], 16))
        elif re.match(EX2, text) and position >= len(body):
            overlapped += is_group_open or groups_in_flight > 0
    return overlapped


def wgmma_readings(body: list[str]) -> Readings:
    """These count the whole body, as the published figures that set their targets do."""
    if ex2s := count(EX2, body):
        return {PER_EX2: len(body) / ex2s, OVERLAPPED: 100 * overlapped_ex2s(body) / ex2s}
    return {PER_MMA: len(body) / count(sass.MMA, body)}


def readings(listing: str, is_attention: bool) -> Readings:
    roles = list(steady_roles(listing, is_attention))
    unit = ATTENTION_UNIT if is_attention else GEMM_UNIT
    issued = sum(role.cost for role in roles)
    nops = sum(count("NOP", role.loop.trip) / role.multiply_adds for role in roles)
    found = {PER_WORK: unit * issued, PER_WORK_NO_NOPS: unit * (issued - nops)}
    body = roles[0].loop.body
    return found | wgmma_readings(body) if count("HGMMA", body) else found
