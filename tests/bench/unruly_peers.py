"""Peers that go wrong in each way that a real one can."""

import os
import signal
from dataclasses import replace

from bench.peers import Candidate, with_tilec


def idle(problem):
    yield Candidate("writes nothing", lambda: problem.output)


def raising(problem):
    raise RuntimeError("no kernel image")


def crashing(problem):
    os.kill(os.getpid(), signal.SIGKILL)


def faulting(problem):
    """Its output is at an address that was never allocated."""
    nowhere = type(problem.output)(1 << 62, problem.output.host)
    return with_tilec.gemm(replace(problem, output=nowhere))


def partly_right(problem):
    yield from with_tilec.gemm(problem)
    yield from idle(problem)
