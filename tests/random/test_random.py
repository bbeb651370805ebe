"""The seeds that run in CI. `python3 -m tests.random --help` tells how to run and shrink others."""

import pytest

from tests.random.cases import SEEDS_PER_GPU, generate
from tests.random.compare import PASSED
from tests.random.workers import Worker

BATCHES = 15  # each target with each count of SMs


def is_assembled(case):
    """ptxas takes seconds over a long kernel."""
    return case.seed % 4 == 0 and len(case.source) < 800


@pytest.mark.parametrize("first", range(0, BATCHES * SEEDS_PER_GPU, SEEDS_PER_GPU))
def test_simulator_agrees_with_reference(first):
    cases = map(generate, range(first, first + SEEDS_PER_GPU))
    with Worker() as worker:
        outcomes = {case.seed: worker.run(case, is_assembled(case)) for case in cases}
    assert {seed: outcome for seed, outcome in outcomes.items() if outcome.failed} == {}
    # A compiler that refused everything would have no failures.
    assert sum(outcome.kind != PASSED for outcome in outcomes.values()) <= 2


def test_a_seed_always_gives_the_same_case():
    assert str(generate(17)) == str(generate(17)) != str(generate(18))
