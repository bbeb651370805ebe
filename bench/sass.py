"""The loops of a cubin, and what a usual trip through each one issues. Nothing is run."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# For some targets, notes on scheduling follow the operands.
INSTRUCTION = re.compile(r"\s*/\*[0-9a-f]+\*/\s+(?:@(!?\w+)\s+)?([^&?;]*)")
BRANCH = re.compile(r"BRA.*\((\.L\w+)\)")
JUMP = re.compile(r"BRA(\.U)? `")
MMA = re.compile(r"(H|HG|UTCH)MMA")
PACK = re.compile(r"F2FP.*PACK_AB")
NEVER = ("!PT", "!UPT")


class Function(NamedTuple):
    code: list[str]  # without guards; an instruction whose guard is never true is a NOP
    targets: dict[int, int]  # of branches, by position
    jumps: set[int]  # the positions of the branches that are always taken


class Loop(NamedTuple):
    body: list[str]
    trip: list[str]  # the part of the body that a usual trip issues
    before: list[str]  # the rest of the function, up to the loop


def disassemble(cubin: Path) -> str:
    done = subprocess.run(["nvdisasm", "-c", cubin], check=True, capture_output=True, text=True)
    return done.stdout


def count(pattern: str | re.Pattern[str], code: list[str]) -> int:
    return sum(bool(re.match(pattern, text)) for text in code)


def parse_function(section: str) -> Function:
    code: list[str] = []
    labels, jumps = {}, set()
    for line in section.splitlines():
        if match := INSTRUCTION.match(line):
            if not match[1] and JUMP.match(match[2]):
                jumps.add(len(code))
            code.append("NOP" if match[1] in NEVER else match[2].strip())
        elif line.startswith(".L"):
            labels[line.rstrip(":")] = len(code)
    targets = {
        at: labels[found[1]] for at, text in enumerate(code) if (found := BRANCH.match(text))
    }
    return Function(code, targets, jumps)


def is_work(text: str) -> bool:
    """An MMA, or the rounding of its operands: a trip that skips one has not done its job."""
    return bool(MMA.match(text) or PACK.match(text))


def innermost_spans(function: Function) -> list[range]:
    """Of the loops that do more than wait for a barrier."""
    code = function.code
    # Barriers' retry paths come after the last exit and jump back, but are not loops.
    last_exit = max((at for at, text in enumerate(code) if text == "EXIT"), default=len(code))
    spans = [
        range(start, end + 1)
        for end, start in function.targets.items()
        if start <= end < last_exit
        and any(is_work(text) or text.startswith("LDTM") for text in code[start:end])
    ]
    return [a for a in spans if not any(b != a and b[0] in a and b[-1] in a for b in spans)]


def usual_trip(function: Function, span: range) -> list[str]:
    """The shortest way from a loop's top to its back edge that does all of its work."""
    code = function.code
    ways = {span[-1]: (0, 1, span.stop)}  # from each position: -work, length, the next position
    for at in reversed(span[:-1]):
        branch = [function.targets[at]] if at in function.targets else []
        steps = branch if at in function.jumps else [at + 1, *branch]
        if options := [(*ways[step][:2], step) for step in steps if step in ways]:
            shortfall, length, step = min(options)
            ways[at] = shortfall - is_work(code[at]), length + 1, step
    trip, at = [], span.start
    while at in span:
        trip.append(code[at])
        at = ways[at][2]
    return trip


def loops(listing: str) -> Iterator[Loop]:
    for section in re.split(r"^\.text\.", listing, flags=re.MULTILINE)[1:]:
        function = parse_function(section)
        for span in innermost_spans(function):
            body, before = function.code[span.start : span.stop], function.code[: span.start]
            yield Loop(body, usual_trip(function, span), before)
