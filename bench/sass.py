"""What the Tensor Core loops of a cubin spend their issue slots on. The counts are static."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

INSTRUCTION = re.compile(r"\s*/\*[0-9a-f]+\*/\s+(?:@!?\w+\s+)?(.*?)\s*;")
BRANCH = re.compile(r"BRA.*\((\.L\w+)\)")
MMA = re.compile(r"(HG|QG|IG|H|Q|I|O|UTC[HQIO])MMA")
ASYNCHRONOUS_MMA = re.compile(r"[HQI]GMMA")
WAIT = re.compile(r"WARPGROUP\.DEPBAR.*(0x\w+)")
EX2 = "MUFU.EX2"


class Loop(NamedTuple):
    instructions: int
    mmas: int
    ex2s: int
    overlapped_ex2s: int


def functions(listing: str) -> Iterator[tuple[list[str], dict[str, int]]]:
    """Each function's instructions, and the positions of its labels."""
    for section in re.split(r"^\.text\.", listing, flags=re.MULTILINE)[1:]:
        code: list[str] = []
        labels = {}
        for line in section.splitlines():
            if match := INSTRUCTION.match(line):
                code.append(match[1])
            elif line.startswith(".L"):
                labels[line.rstrip(":")] = len(code)
        yield code, labels


def innermost_mma_loops(code: list[str], labels: dict[str, int]) -> Iterator[list[str]]:
    # A barrier's retry path lies after the last exit and jumps back, but is no loop.
    last_exit = max((i for i, text in enumerate(code) if text == "EXIT"), default=len(code))
    branches = ((BRANCH.match(text), i) for i, text in enumerate(code[:last_exit]))
    spans = [(labels[branch[1]], i + 1) for branch, i in branches if branch]
    spans = [(start, end) for start, end in spans if any(map(MMA.match, code[start:end]))]
    for start, end in spans:
        if sum(start <= first and last <= end for first, last in spans) == 1:
            yield code[start:end]


def overlapped_ex2s(body: list[str]) -> int:
    """Those between the issue of one of this warp's wgmmas and the wait that ends it."""
    groups_in_flight, is_group_open, count = 0, False, 0
    for position, text in enumerate(body * 2):  # the first trip finds what crosses the back edge
        if ASYNCHRONOUS_MMA.match(text):
            is_group_open = "gsb" not in text  # only a group's last names the scoreboard
            groups_in_flight += not is_group_open
        elif wait := WAIT.match(text):
            groups_in_flight = min(groups_in_flight, int(wait[1], 16))
        elif text.startswith(EX2) and position >= len(body):
            count += is_group_open or groups_in_flight > 0
    return count


def loops(listing: str) -> list[Loop]:
    return [
        Loop(
            instructions=len(body),
            mmas=sum(bool(MMA.match(text)) for text in body),
            ex2s=sum(text.startswith(EX2) for text in body),
            overlapped_ex2s=overlapped_ex2s(body),
        )
        for code, labels in functions(listing)
        for body in innermost_mma_loops(code, labels)
    ]


def steady_loop(cubin: Path) -> Loop:
    """A kernel's other loops handle masks, so they are longer for the same MMAs."""
    done = subprocess.run(["nvdisasm", "-c", cubin], check=True, capture_output=True, text=True)
    return min(loops(done.stdout), key=lambda loop: loop.instructions / loop.mmas)
