"""Runs one case: tunes and checks each peer, then times the winners in turn."""

import math
import pkgutil
import random
import statistics
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from .machine import Machine
from .peers import Candidate, Problem, Unsupported
from .results import Entry, explain
from .workloads import TOLERANCES, Case, worst_error

FEWEST_SAMPLES = 3


@dataclass(frozen=True)
class Effort:
    quick: bool
    tuning_samples: int
    samples: int
    seconds: float  # of device time, after which a slow peer gets no more samples


QUICK = Effort(quick=True, tuning_samples=3, samples=20, seconds=0.3)
FULL = Effort(quick=False, tuning_samples=10, samples=100, seconds=2)


class WrongAnswer(Exception):
    pass


class Referee:
    """`announce` is told whose code runs next, so that a crash or a hang can be blamed."""

    def __init__(
        self, case: Case, machine: Machine, effort: Effort, announce: Callable[[str], None]
    ) -> None:
        self.machine, self.effort, self.announce = machine, effort, announce
        inputs, output = case.inputs(machine), machine.empty(case.output_shape, case.element)
        self.problem = Problem(case, inputs, output, machine, effort.quick)
        self.expected = case.reference(machine, inputs)
        self.entries: dict[str, Entry] = {}
        self.winners: dict[str, Candidate] = {}

    def run(self, peers: dict[str, str]) -> dict[str, Entry]:
        for peer, function in peers.items():
            with self.turn_of(peer):
                self.tune(peer, function)
        self.race()
        for peer in list(self.winners):
            with self.turn_of(peer):
                self.conclude(self.entries[peer], self.winners[peer])
        return self.entries

    @contextmanager
    def turn_of(self, peer: str) -> Iterator[None]:
        self.announce(peer)
        try:
            yield
        except Exception as error:
            self.machine.driver.synchronize()  # raises if the context is lost, which ends the case
            self.winners.pop(peer, None)
            self.entries[peer] = failure(error, self.entries.get(peer))

    def check(self, candidate: Candidate) -> float:
        self.machine.poison(self.problem.output)
        result = candidate.launch()
        self.machine.driver.synchronize()
        error = worst_error(self.machine.values(result), self.expected)
        tolerance = TOLERANCES[self.problem.case.element]
        if not error <= tolerance:
            raise WrongAnswer(f"the error is {error:.3g}, and may be {tolerance:.3g}")
        return error

    def trial(self, candidate: Candidate) -> float:
        self.check(candidate)
        samples: list[float] = []
        while len(samples) < self.effort.tuning_samples and sum(samples) < self.effort.seconds / 4:
            samples.append(self.machine.timer.measure(candidate.launch).seconds)
        return statistics.median(samples)

    def tune(self, peer: str, function: str) -> None:
        """The fastest setting that gives the right answer wins."""
        entry = self.entries[peer] = Entry("ok")
        best, fault = math.inf, Exception("it has no settings")
        for candidate in pkgutil.resolve_name(function)(self.problem):
            self.announce(peer)
            try:
                seconds = entry.tuning[candidate.label] = self.trial(candidate)
            except Exception as error:
                self.machine.driver.synchronize()
                fault, entry.tuning[candidate.label] = error, explain(error)
                continue
            if seconds < best:
                best, self.winners[peer] = seconds, candidate
        if peer not in self.winners:
            raise fault

    def race(self) -> None:
        """A new order each round, so that no peer always inherits the same one's heat."""
        shuffler = random.Random(0)
        for _ in range(self.effort.samples):
            for peer in shuffler.sample(list(self.winners), len(self.winners)):
                entry = self.entries[peer]
                if len(entry.samples) < FEWEST_SAMPLES or sum(entry.samples) < self.effort.seconds:
                    with self.turn_of(peer):
                        sample = self.machine.timer.measure(self.winners[peer].launch)
                        entry.samples.append(sample.seconds)
                        entry.includes_host |= sample.includes_host

    def conclude(self, entry: Entry, winner: Candidate) -> None:
        entry.error = self.check(winner)  # again, as a race may show only after many launches
        entry.seconds = statistics.median(entry.samples)
        entry.note, entry.lines = winner.label, winner.lines
        entry.workspace_bytes = winner.workspace_bytes
        entry.allocated_bytes = self.machine.allocated_by(winner.launch, self.problem.output)
        self.machine.driver.synchronize()


def failure(error: Exception, so_far: Entry | None) -> Entry:
    if isinstance(error, Unsupported):
        return Entry("unsupported", str(error))
    if isinstance(error, ModuleNotFoundError | FileNotFoundError):
        return Entry("missing", explain(error))
    tuning = so_far.tuning if so_far else {}
    if isinstance(error, WrongAnswer):
        return Entry("wrong", str(error), tuning=tuning)
    return Entry("failed", explain(error), tuning=tuning)
