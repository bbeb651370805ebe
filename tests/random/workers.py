"""Runs cases in a process of their own, which may crash or hang."""

import multiprocessing
import os

from .cases import generate
from .compare import Outcome, compare

TIME_LIMIT = 120  # seconds


def serve(connection, gpu):
    os.environ.update(TILEC_SIM_ARCH=gpu.arch, TILEC_SIM_SMS=str(gpu.processors))
    while request := connection.recv():
        connection.send(compare(*request))


class Worker:
    def __init__(self):
        self.process = self.connection = self.gpu = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self, gpu):
        # A fork would inherit the simulator of a test that ran before.
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload([__name__])
        self.connection, far_end = context.Pipe()
        self.process = context.Process(target=serve, args=(far_end, gpu), daemon=True)
        self.process.start()
        self.gpu = gpu
        far_end.close()

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.join()
            self.connection.close()
        self.process = self.gpu = None

    def run(self, case, assembles=False):
        if self.gpu != case.gpu:
            self.stop()
            self.start(case.gpu)
        self.connection.send((case, assembles))
        try:
            is_done = self.connection.poll(TIME_LIMIT)
            outcome = self.connection.recv() if is_done else Outcome("hang")
        except EOFError:
            self.process.join()
            outcome = Outcome(f"crash: exit code {self.process.exitcode}")
        if outcome.kind.startswith(("hang", "crash")):
            self.stop()
        return outcome

    def shrink(self, seed, assembles=False):
        """Prunes every part of a case that its outcome does not need."""
        case, pruned = generate(seed), frozenset()
        outcome, tried = self.run(case, assembles), set()
        while part := next((part for part in case.parts if part not in tried), None):
            tried.add(part)
            smaller = generate(seed, pruned | {part})
            if size(smaller) >= size(case):
                continue
            attempt = self.run(smaller, assembles)
            if attempt.kind == outcome.kind:
                case, outcome, pruned = smaller, attempt, pruned | {part}
        return case, outcome


def size(case):
    odd_layouts = sum(layout != "rows" for layout in case.tensors.values())
    return len(case.source) + len(case.hints) + odd_layouts
