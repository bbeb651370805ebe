"""What a run has found so far. Its JSON form is the dataclasses' fields."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from .workloads import Case

Status: TypeAlias = Literal["ok", "wrong", "failed", "missing", "unsupported"]
Readings: TypeAlias = dict[str, float]  # by measure


@dataclass
class Entry:
    """One peer on one case."""

    status: Status
    note: str = ""  # the setting that won, or what went wrong
    seconds: float = 0  # the median of the samples
    samples: list[float] = field(default_factory=list)
    includes_host: bool = False
    error: float = 0
    workspace_bytes: int = 0
    allocated_bytes: int = 0  # during a launch
    lines: int = 0
    tuning: dict[str, float | str] = field(default_factory=dict)  # each setting's seconds or fault

    @property
    def extra_bytes(self) -> int:
        return self.workspace_bytes + self.allocated_bytes


@dataclass
class Contest:
    case: Case
    entries: dict[str, Entry] = field(default_factory=dict)  # by peer; empty until it has run

    def seconds(self, peer: str) -> float | None:
        entry = self.entries.get(peer)
        return entry.seconds if entry and entry.status == "ok" else None

    def teraflops(self, peer: str) -> float | None:
        seconds = self.seconds(peer)
        return self.case.flops / seconds / 1e12 if seconds else None

    def speedup_over(self, peer: str) -> float | None:
        ours, theirs = self.seconds("tilec"), self.seconds(peer)
        return theirs / ours if ours and theirs else None


@dataclass
class Figure:
    """One measure of one compiler on one kernel, for one target."""

    arch: str
    kernel: str
    compiler: str
    measure: str  # empty for a failure
    value: float | None
    note: str = ""  # why there is no value


@dataclass
class Results:
    host: str
    gpu: str = ""
    contests: list[Contest] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    gpu_family: str = ""  # such as sm_100, which decides the targets for speed
    version: int = 2


def by_group(contests: list[Contest]) -> dict[str, list[Contest]]:
    groups: dict[str, list[Contest]] = {}
    for contest in contests:
        groups.setdefault(contest.case.group, []).append(contest)
    return groups


def peers_of(contests: list[Contest]) -> list[str]:
    return list(dict.fromkeys(peer for contest in contests for peer in contest.entries))


def explain(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())}"[:600]
