"""Compares random kernels on the simulator with the reference evaluator.

python3 -m tests.random run 0 20000    runs a range of seeds, and lists those that fail
python3 -m tests.random show 17        prints a seed's arguments and source, as a .tile file
python3 -m tests.random shrink 17      prints the least part of it that ends in the same way
"""

import argparse
import sys
from collections import Counter

from .cases import generate
from .compare import PASSED
from .workers import Worker


def run(seeds, assembles):
    counts, failed = Counter(), False
    with Worker() as worker:
        for seed in seeds:
            outcome = worker.run(generate(seed), assembles)
            counts[outcome.kind] += 1
            failed |= outcome.failed
            if outcome.kind != PASSED:
                print(f"seed {seed}: {outcome.kind}", flush=True)
    for kind, count in counts.most_common():
        print(f"{count:6} {kind}")
    return failed


def shrink(seed, assembles):
    with Worker() as worker:
        case, outcome = worker.shrink(seed, assembles)
    for line in (outcome.detail or outcome.kind).splitlines():
        print(f"# {line}")
    print(case, end="")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("verb", choices=("run", "show", "shrink"))
    parser.add_argument("seed", type=int)
    parser.add_argument("end", type=int, nargs="?", help="the seed after the last one to run")
    parser.add_argument("--ptxas", action="store_true", help="also assemble each kernel")
    options = parser.parse_args()
    if options.verb == "run":
        sys.exit(run(range(options.seed, options.end or options.seed + 1), options.ptxas))
    elif options.verb == "show":
        print(generate(options.seed), end="")
    else:
        shrink(options.seed, options.ptxas)


if __name__ == "__main__":
    main()
