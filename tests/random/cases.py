"""A whole random kernel, with the arguments and settings to call it with."""

import os
from dataclasses import dataclass
from typing import NamedTuple

from tests.kernels.tensors import ALIGNED_LAYOUTS, FLOATS, LAYOUTS, TYPES

from . import expressions, statements
from .attention import attend
from .dice import Dice
from .expressions import any_element, bounded
from .loops import counted_loop, span_loop, span_positions
from .model import Draft, Scope, Style, listed
from .statements import ANY, DECLARATIONS, LETS, LOOPS, block, braced
from .stores import REREAD_BOUND

VECTOR_LENGTHS = (1, 2, 3, 4, 7, 8, 16, 24, 32, 33, 64, 80, 100, 128, 257, 1000)
PRODUCT_LENGTHS = (1, 3, 8, 16, 16, 24, 32, 32, 40, 64, 64, 64, 64, 80, 96, 100, 128, 128)
HINT_VALUES = {
    "stages": (1, 2, 2, 3, 4),
    "cluster": (1, 2, 2),
    "persistent": (0, 1),
    "overlap": (0, 1, 1),
    "swap": (0, 1, 1),
    "teams": (1, 2, 2),
    "direct": (0, 1),
    "warp_mma": (0, 1),
    "split": (0, 1, 2, 3, 5),
    "repack": (0, 1, 1),
    "registers": (64, 128),
}


TARGETS = ("sm_90", "sm_100", "sm_120")
PROCESSOR_COUNTS = (3, 2, 4, 7, 132)
SEEDS_PER_GPU = 25  # the simulator reads its settings once in a process


class Gpu(NamedTuple):
    arch: str
    processors: int


@dataclass
class Case:
    seed: int
    gpu: Gpu
    source: str
    hints: dict
    tensors: dict  # each parameter's layout
    scalars: list  # (name, element, value)
    parts: list  # that could be pruned

    def __str__(self):
        lines = [
            f"seed {self.seed}, {self.gpu.arch} with {self.gpu.processors} SMs, hints {self.hints}"
        ]
        for tensor, layout in self.tensors.items():
            shape = [extent.value for extent in tensor.extents]
            place = f", in place of {tensor.same_as.name}" if tensor.same_as else ""
            lines.append(f"{tensor.name}: {shape} {layout}{place}")
        lines += [f"{name} = {value}" for name, _, value in self.scalars]
        return "".join(f"# {line}\n" for line in lines) + self.source


def choose_style(dice):
    half = dice.pick((None, None, "bf16", "bf16", "f16"))
    others = [dice.pick(FLOATS if dice.chance(0.4) else tuple(TYPES)) for _ in range(2)]
    lengths = PRODUCT_LENGTHS if half else VECTOR_LENGTHS
    rules = [*expressions.BRANCHES, *ANY]
    emphasis = {rule: dice.pick((0, 0.3, 1, 1, 1, 4)) for rule in rules}
    emphasis |= dict.fromkeys((statements.accumulate, statements.for_loop), 1)
    if half:
        emphasis[statements.let_product] = dice.pick((1, 4, 10))
        emphasis[expressions.product] = dice.pick((0, 1, 1, 4))
        emphasis[statements.let_reloaded] = emphasis[statements.store_again] = dice.pick((1, 5))
    is_lean = bool(half) and dice.chance(0.4)
    if is_lean:
        emphasis[expressions.load] = emphasis[expressions.transposed_load] = 5
    return Style(
        half=half,
        elements=("f32", "f32", half, half, others[0]) if half else ("f32", *others),
        plain_lengths=tuple(dice.pick(lengths) for _ in range(3)),
        tile_elements=128 * 128 if half else 4096,
        oddness=dice.pick((0, 0.05, 0.15, 0.3, 0.5)),
        openness=dice.pick((0, 0.3, 0.7, 1)),
        depth=dice.pick((0, 1, 1, 2) if half else (1, 1, 2, 2, 3)),
        is_lean=is_lean,
        emphasis=emphasis,
    )


def enter_range(scope, made, headers):
    header, loop = made
    headers.append(header)
    inner = scope.inside(loop)
    inner.positions += scope.dice.some(span_positions(loop), 0.2)
    inner.nesting = 0
    return inner


def parallel(scope):
    dice, headers = scope.dice, []
    kinds = [span_loop] * dice.pick((1, 1, 2, 2, 2) if scope.style.half else (0, 1, 1, 1, 2, 2))
    while not kinds or (len(kinds) < 4 and dice.chance(0.25)):
        kinds.insert(dice.between(0, len(kinds)) if scope.is_odd() else 0, counted_loop)
    for kind in kinds:
        scope = enter_range(scope, kind(scope, is_parallel=True), headers)
    return braced(f"parallel {listed(headers)}", block(scope.inside(), plan_block(scope)))


def plan_block(scope):
    dice = scope.dice
    if scope.style.is_lean and dice.chance(0.8):
        return [{statements.accumulator: 1}] * dice.pick((1, 1, 1, 2)) + [LOOPS]
    plan = [LETS] * dice.pick((0, 0, 1, 2))
    if scope.style.half and len(scope.spans) == 1 and dice.chance(0.6):
        return [*plan, {attend: 1}]
    if dice.chance(0.85 if scope.style.half else 0.55):
        plan += [DECLARATIONS | {statements.accumulator: 20 if scope.style.half else 1}]
        plan += [DECLARATIONS] * dice.pick((0, 0, 0, 1, 1, 2)) + [LOOPS] * dice.pick((1, 1, 1, 2))
    else:
        plan += [{statements.let_product if scope.style.half else statements.store: 1}]
    return plan + [ANY] * dice.pick((0, 0, 1, 2) if scope.style.half else (0, 1, 2, 4))


def filled_scratch(scope):
    headers, element = [], any_element(scope)
    for _ in range(scope.dice.between(1, 2)):
        extent = scope.draft.new_extent(scope.dice.pick((8, 33, 64, 72, 100)))
        scope = enter_range(scope, span_loop(scope, is_parallel=True, extent=extent), headers)
    value = bounded(scope, element, scope.spans, scope.style.depth, REREAD_BOUND)
    extents = [axis.extent for axis in scope.spans]
    tensor = scope.draft.new_tensor(element, extents, "scratch", bound=value.bound)
    scope.written.append(tensor)
    store = f"{tensor.name}[{listed(axis.name for axis in scope.spans)}] = {value.text};"
    return [f"scratch {declaration(tensor)};", *braced(f"parallel {listed(headers)}", [store])]


def kernel_body(draft):
    dice, settled, lines = draft.dice, [], []
    for make in [filled_scratch] * dice.chance(0.08) + [parallel] * dice.pick((1,) * 7 + (2,)):
        with dice.part() as kept:
            scope = Scope(draft, settled, [])
            lines += make(scope) if kept else []
            settled = settled + scope.written
    return lines


def declaration(tensor):
    return f"{tensor.name}: {tensor.element}[{listed(extent.text for extent in tensor.extents)}]"


def choose_hints(draft):
    dice, style = draft.dice, draft.style
    warps = (*(4, 8) * 5, 16) if style.half else (1, 2, 4, 8, 16, 32)
    eagerness = dice.pick((0, 0.2, 0.5))
    for name, values in (HINT_VALUES | {"warps": warps}).items():
        with dice.part() as kept:
            if kept and dice.chance(eagerness):
                draft.hints[name] = dice.pick(values)


def choose_layouts(dice, tensors):
    choices = dice.pick((("rows",), ("rows",), ("rows", "dense"), ALIGNED_LAYOUTS, LAYOUTS))
    layouts = {}
    for tensor in tensors:
        with dice.part() as kept:
            layouts[tensor] = dice.pick(choices) if kept else "rows"
    return layouts


def choose_gpu(seed):
    batch = seed // SEEDS_PER_GPU
    arch = os.environ.get("TILEC_SIM_ARCH") or TARGETS[batch % len(TARGETS)]
    return Gpu(arch, PROCESSOR_COUNTS[batch % len(PROCESSOR_COUNTS)])


def words_of(lines):
    return set("".join(c if c.isalnum() else " " for c in " ".join(lines)).split())


def generate(seed, pruned=frozenset()):
    dice = Dice(seed, pruned)
    draft = Draft(dice, choose_style(dice))
    choose_hints(draft)
    lines = kernel_body(draft)
    used = words_of(lines)
    tensors = [t for t in draft.tensors if t.name in used and t.role != "scratch"]
    parameters = [("" if t.role == "in" else f"{t.role} ") + declaration(t) for t in tensors]
    unbound = used - words_of(parameters)
    scalars = draft.scalars + [(extent.text, "int", extent.value) for extent in draft.extents]
    scalars = [scalar for scalar in scalars if scalar[0] in unbound]
    parameters += [f"{name}: {element}" for name, element, _ in scalars]
    hints = {name: v for name, v in draft.hints.items() if name in used or not name[-1].isdigit()}
    source = "\n".join(braced(f"kernel random({listed(parameters)})", lines)) + "\n"
    layouts = choose_layouts(dice, tensors)
    return Case(seed, choose_gpu(seed), source, hints, layouts, scalars, dice.visited)
