"""The mutants that the simulator may let through, and why. Any other fails the test.

A pattern is searched for in `CASE: BEFORE [INSTRUCTION] AFTER`, where BEFORE and AFTER are the
nearest three opcodes in the text that synchronise or use shared or tensor memory.
"""

import re

PERFORMANCE_ONLY = {
    # Only these barriers have their number in a register. `setmaxnreg`, prefetches and
    # `griddepcontrol` are not mutated: they order no shared memory, and launches never overlap.
    "consumer groups take turns on the tensor core": r"^attention, turns.*\[bar\.sync %r\d+, \d+\]",
}

# The compiler emits these although other instructions already give their order.
REDUNDANT = {
    "draining the last ring implies that those before it are drained": (
        r"in a cluster: .*\[mbarrier\.try_wait.*\] (mbarrier\.try_wait\S* ?)+(ret)?$"
    ),
    "threads fence and signal what they write, not knowing if TMA or more of it will follow": (
        r"^(gemm, unaligned|trimmed tiles): .*\[(fence\.proxy\.async|bar\.sync 2,)"
    ),
    "the block's barrier publishes the mbarriers, though the manual is silent on tcgen05.commit": (
        r"^gemm, unaligned: .*\[fence\.mbarrier_init\S*\] tcgen05\.alloc"
    ),
    "two buffers are released in a row, and each has a fence and a warp barrier": (
        r"^attention.*(mbarrier\.arrive|st\.shared)\S* "
        r"(\[fence\.proxy\.async\S*\] bar\.warp\.sync"
        r"|fence\.proxy\.async\S* \[bar\.warp\.sync -1\])"
        r" mbarrier\.arrive"
    ),
    "a computed operand has barriers beside the MMA's own wait and signal": (
        r"^computed operand: .*\[(bar\.sync 1,|bar\.warp\.sync|tcgen05\.fence)"
    ),
    "no TMA store is pending when a clipped tile is staged": (
        r"^trimmed tiles: .*tcgen05\.wait::ld\S* (\[cp\.async\.bulk\.wait|cp\S* \[bar\.warp)"
    ),
    "a later tcgen05 wait comes before the first use": (
        r"\[tcgen05\.wait::(ld|st)\S*\] tcgen05\.\1\."
    ),
    "a buffer is taken and handed back unused": (
        r"^attention, no overlap: .*\[tcgen05\.fence::(after\S*\] tcgen05\.fence::before|before)"
    ),
}


def describe(case, mutant):
    before, after = (" ".join(mutant[side]) for side in ("before", "after"))
    return f"{case}: {before} [{mutant['instruction']}] {after}"


def is_excused(case, mutant):
    patterns = (PERFORMANCE_ONLY | REDUNDANT).values()
    return any(re.search(pattern, describe(case, mutant)) for pattern in patterns)
