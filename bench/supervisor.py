"""Runs the cases in a worker process, and replaces it if a peer crashes, faults or hangs."""

import multiprocessing
import pkgutil
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import zip_longest
from multiprocessing.connection import Connection
from typing import Any

from .contest import Effort, Referee
from .peers import PEERS
from .results import Contest, Entry, Results, by_group, explain

DEATHS_ALLOWED = 2  # for a peer in one group of cases; each costs a new worker
SECONDS_TO_START = 120


@dataclass(frozen=True)
class Plan:
    effort: Effort
    deadline: float  # by time.monotonic; no case starts after it
    patience: float  # seconds for one setting to compile and run
    machine: str = "bench.gpu:Gpu"
    peers: dict[str, dict[str, str]] = field(default_factory=lambda: PEERS)


class WorkerDied(Exception):
    pass


def serve(pipe: Connection, plan: Plan) -> None:
    try:
        machine = pkgutil.resolve_name(plan.machine)()
        pipe.send(("done", machine.describe()))
        while True:
            case, peers = pipe.recv()
            referee = Referee(case, machine, plan.effort, lambda peer: pipe.send(("turn", peer)))
            pipe.send(("done", referee.run(peers)))
            del referee  # frees its tensors before the next case makes its own
    except Exception as error:
        pipe.send(("died", explain(error)))


class Worker:
    def __init__(self, plan: Plan) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=serve, args=(far_end, plan), daemon=True)
        self.process.start()
        far_end.close()
        self.running_peer: str | None = None

    def answer(self, patience: float) -> Any:
        self.running_peer = None
        while self.pipe.poll(patience):
            try:
                kind, content = self.pipe.recv()
            except (EOFError, ConnectionError):
                self.process.join(patience)
                raise WorkerDied(f"the process ended with status {self.process.exitcode}") from None
            if kind == "done":
                return content
            if kind == "died":
                raise WorkerDied(content)
            self.running_peer = content
        raise WorkerDied(f"no answer within {patience:g} s")

    def stop(self) -> None:
        self.process.kill()
        self.process.join(SECONDS_TO_START)


class Supervisor:
    def __init__(self, plan: Plan, results: Results) -> None:
        self.plan, self.results = plan, results
        self.worker: Worker | None = None
        self.deaths: Counter[tuple[str, str]] = Counter()

    def run(self, on_result: Callable[[Contest], None]) -> None:
        try:
            for contest in in_turns(self.results.contests):
                self.settle(contest)
                if contest.entries:
                    on_result(contest)
        except WorkerDied as death:
            self.results.gpu += f" No worker could start: {death}"
        finally:
            self.stop_worker()

    def ready_worker(self) -> Worker:
        if not self.worker:
            self.worker = Worker(self.plan)
            self.results.gpu = self.worker.answer(SECONDS_TO_START)
        return self.worker

    def stop_worker(self) -> None:
        if self.worker:
            self.worker.stop()
        self.worker = None

    def settle(self, contest: Contest) -> None:
        """After a death, the whole case runs again without the peer that caused it."""
        case, peers = contest.case, self.plan.peers[contest.case.kind]
        excluded = {
            peer: Entry("failed", "not tried, as it ended the worker on earlier cases")
            for peer in peers
            if self.deaths[peer, case.group] >= DEATHS_ALLOWED
        }
        while time.monotonic() < self.plan.deadline:
            remaining = {peer: peers[peer] for peer in peers if peer not in excluded}
            worker = self.ready_worker()
            worker.pipe.send((case, remaining))
            try:
                entries = worker.answer(self.plan.patience) | excluded
            except WorkerDied as death:
                self.stop_worker()
                if culprit := worker.running_peer:
                    contest.entries[culprit] = excluded[culprit] = Entry("failed", str(death))
                    self.deaths[culprit, case.group] += 1
                    continue
                entries = dict.fromkeys(peers, Entry("failed", f"making the inputs: {death}"))
            contest.entries = {peer: entries[peer] for peer in peers}
            return


def in_turns(contests: list[Contest]) -> list[Contest]:
    """One from each group in turn, so that a run that is cut short has sampled them all."""
    turns = zip_longest(*by_group(contests).values())
    return [contest for turn in turns for contest in turn if contest]
