"""Prints, as JSON, what became of each mutant: `python -m mutation.survey ARCH [CASE...]`.

It needs a process of its own, because a process has only one libcuda.so.1.
"""

import ctypes
import json
import os
import re
import sys
from ctypes import CFUNCTYPE, byref, c_char_p, c_int, c_uint64, c_void_p

from bench.paths import BUILD

SYNCHRONISATION = re.compile(
    r"(@!?%?\w+\s+)?(?<![\w.%$])"
    r"(?P<opcode>(bar|barrier|fence|membar|mbarrier\.(try|test)_wait|wgmma\.(fence|wait_group)"
    r"|cp\.async(\.bulk)?\.wait_(group|all)|tcgen05\.(wait|fence))(?!\w)[\w.:]*)"
    r"\s*(?P<operands>[^;\n]*);"
)
# What may need ordering, or give it.
EFFECT = re.compile(
    r"\s((?:bar|barrier|fence|mbarrier|wgmma|cp|tcgen05|ldmatrix|stmatrix|atom|red)\.[\w.:]+"
    r"|(?:ld|st)\.shared|ret)\b"
)
POSITION = re.compile(r"// at \S*?([^/\s]+:\d+)")
OTHER_SEEDS = (1, 2)


class Hooks(ctypes.Structure):
    _fields_ = (
        ("on_load", CFUNCTYPE(None, c_void_p, c_char_p)),
        ("on_launch", CFUNCTYPE(None, c_void_p)),
        ("on_executed", CFUNCTYPE(None, c_int)),
    )


def without(ptx, found):
    """A wait for an mbarrier is a loop, which is made to pass at once."""
    is_test = found["opcode"].startswith("mbarrier")
    rest = f"mov.pred {found['operands'].split(',')[0]}, 1;" if is_test else ""
    return ptx[: found.start()] + rest + ptx[found.end() :]


class Survey:
    def __init__(self):
        self.driver = ctypes.CDLL(str(BUILD / "tests/mutation/libcuda.so.1"))
        self.driver.mutation_try.restype = c_char_p
        self.texts, self.executed, self.mutants, self.alarms = {}, set(), {}, []
        self.hooks = Hooks.in_dll(self.driver, "mutation_hooks")
        callbacks = self.texts.__setitem__, self.mutate, self.executed.add
        for (name, kind), callback in zip(Hooks._fields_, callbacks, strict=True):
            setattr(self.hooks, name, kind(callback))

    def attempt(self, ptx, seed=0, lists_lines=False):
        """Returns the simulator's report, or else a checksum of memory."""
        total = c_uint64()
        report = self.driver.mutation_try(ptx.encode(), c_uint64(seed), lists_lines, byref(total))
        return report.decode() if report else total.value

    def verdict(self, ptx, mutant, answer):
        """Global memory has no race checks, so there a mutant shows only by its answer."""
        result = self.attempt(mutant)
        if isinstance(result, str):
            return result
        if result != answer or any(self.attempt(mutant, seed) != answer for seed in OTHER_SEEDS):
            is_repeatable = all(self.attempt(ptx, seed) == answer for seed in OTHER_SEEDS)
            return "a wrong answer" if is_repeatable else None
        return None

    def mutate(self, module):
        ptx = self.texts[module].decode()
        self.executed.clear()
        answer = self.attempt(ptx, lists_lines=True)
        if isinstance(answer, str):
            self.alarms.append(answer)
            return
        for found in SYNCHRONISATION.finditer(ptx):
            line = ptx.count("\n", 0, found.start()) + 1
            is_caught = self.mutants.get((ptx, found.start()), {}).get("caught")
            if line in self.executed and not is_caught:
                self.mutants[ptx, found.start()] = {
                    "instruction": f"{found['opcode']} {found['operands']}".strip(),
                    "line": line,
                    "before": EFFECT.findall(ptx, 0, found.start())[-3:],
                    "after": EFFECT.findall(ptx, found.end())[:3],
                    "source": POSITION.findall(ptx, 0, found.start())[-1:],
                    "caught": self.verdict(ptx, without(ptx, found), answer),
                }

    def run(self, case):
        """A mutant is caught if it is in any of the case's launches."""
        self.mutants, self.alarms = {}, []
        case()
        return {"alarms": self.alarms, "mutants": list(self.mutants.values())}


def main(arch, *names):
    os.environ.update(TILEC_SIM_ARCH=arch, TILEC_SIM_CHECKS="strict", TILEC_TEST_DEVICE="cuda")
    os.environ.update(TILEC_SIM_SMS="2")  # the fewest that hold a cluster
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # blocks then run in one order
    survey = Survey()
    from .cases import CASES, default_names  # the harness reads the environment as it is imported

    json.dump({name: survey.run(CASES[name]) for name in names or default_names()}, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
