// `for`, `unroll for`, `while` and `parallel`.
#include "frontend/arithmetic.h"
#include "frontend/control.h"
#include "frontend/conversions.h"
#include "frontend/expressions.h"
#include "frontend/scope.h"
#include "frontend/source_limits.h"
#include "frontend/spans.h"
#include "frontend/spelling.h"

// How the IR runs over a range. Its steps are positive, so other ranges count their iterations.
typedef struct Iteration {
    const Binder *binder;
    const Range *range;
    const Axis *axis; // for `tiles`
    bool is_counted;
    Value *bounds[LOOP_CARRIED];
} Iteration;

static Item evaluate_iterable(Translator *t, const Binder *binder) {
    Item item = evaluate(t, binder->value);
    if (item.kind == ITEM_RANGE || item.kind == ITEM_TILES)
        return item;
    fail_at(t, item.location, "expected a range or `tiles(...)`, found %s\nhelp: write `%s`",
            describe_item(t->arena, item), item.kind == ITEM_SPAN ? "m.start..m.end" : "0..n");
}

static Iteration plan_iteration(Translator *t, const Binder *binder) {
    Item iterable = evaluate_iterable(t, binder);
    const Range *range = iterable.range;
    Iteration iteration = {.binder = binder, .range = range};
    Item bounds[] = {range->start, range->end, range->step};
    if (iterable.kind == ITEM_TILES) {
        Axis axis = {.name = binder->name->text, .size = range->tile_size};
        iteration.axis = arena_copy(t->arena, &axis, 1, sizeof axis);
        bounds[LOOP_STEP] = value_item(here(t), build_axis_size(&t->builder, iteration.axis));
    } else if (range->step.kind != ITEM_CONSTANT || range->step.constant.value.integer < 0) {
        iteration.is_counted = true;
        bounds[LOOP_START] = literal_item(here(t), 0);
        bounds[LOOP_END] =
            ceiling_divide(t, combine(t, OP_SUB, range->end, range->start), range->step);
        bounds[LOOP_STEP] = literal_item(here(t), 1);
    }
    for (int i = 0; i < LOOP_CARRIED; i++)
        iteration.bounds[i] = materialize(t, bounds[i]);
    return iteration;
}

static void bind_position(Translator *t, const Iteration *iteration, Value *argument) {
    const Range *range = iteration->range;
    Item position = value_item(here(t), argument);
    if (iteration->is_counted)
        position = combine(t, OP_ADD, range->start, combine(t, OP_MUL, position, range->step));
    if (iteration->axis)
        position = new_piece(t, iteration->axis, range, position);
    bind_name(t, iteration->binder->name, position);
}

static Variable new_flag(Translator *t) {
    return new_variable(t, bool_item(here(t), false));
}

// Fills the region of `loop`, and returns the flow of one iteration.
static Flow translate_loop_body(Translator *t, Op *loop, const Iteration *iteration,
                                StatementList body) {
    Region region;
    const Binding *mark = t->newest;
    LoopExits *outer = t->loop;
    enter_region(t, &region, loop->regions[0]);
    LoopExits exits = {new_flag(t), new_flag(t)};
    t->loop = &exits;
    if (iteration)
        bind_position(t, iteration, region.block->arguments.items[0]);
    Flow flow = translate_block(t, body), stops = flow & (BREAKS | RETURNS);
    Value *stop = stops ? materialize(t, has_jumped(t, stops)) : NULL;
    t->loop = outer;
    unbind_to(t, mark);
    leave_region(t);
    merge_loop(t, &region);
    if (stop) {
        loop->as.loop.stop = loop->results.count;
        export_value(t, region.block, stop);
    }
    return flow;
}

Flow translate_for(Translator *t, const Statement *loop) {
    Iteration iteration = plan_iteration(t, loop->loop.position);
    Value *const *bounds = iteration.bounds;
    Op *op = build_for(&t->builder, bounds[LOOP_START], bounds[LOOP_END], bounds[LOOP_STEP]);
    op->as.loop.axis = iteration.axis;
    return FALLS | (translate_loop_body(t, op, &iteration, loop->loop.body) & RETURNS);
}

// As an endless loop around `if condition { body } else { break; }`.
Flow translate_while(Translator *t, const Statement *loop) {
    Statement leave = {.kind = STATEMENT_BREAK, .location = loop->location}, test = *loop;
    Statement *otherwise[] = {&leave}, *body[] = {&test};
    test.kind = STATEMENT_IF;
    test.branch.otherwise = (StatementList){otherwise, 1, 1};
    Value *start = build_int(&t->builder, TYPE_I64, 0), *step = build_int(&t->builder, TYPE_I64, 1);
    Op *op = build_for(&t->builder, start, build_int(&t->builder, TYPE_I64, INT64_MAX), step);
    int failures = t->errors->failures;
    Flow flow = translate_loop_body(t, op, NULL, (StatementList){body, 1, 1});
    if (t->errors->failures > failures)
        errors_give_up(t->errors);
    if (!(flow & (BREAKS | RETURNS)))
        fail_at(t, loop->location, "this loop never ends: it has no `break` or `return`");
    return (flow & BREAKS ? FALLS : 0) | (flow & RETURNS);
}

static const Range *evaluate_unrolled_range(Translator *t, const Binder *binder) {
    Item item = evaluate_iterable(t, binder);
    if (item.kind != ITEM_RANGE || !range_is_constant(item.range))
        fail_at(t, item.location,
                "`unroll for` needs a range with compile-time bounds\nhelp: use a plain `for`");
    if (range_length(item.range) > MAX_UNROLL)
        fail_at(t, item.location,
                "this unrolls more iterations than the limit of %d\nhelp: use a plain `for`",
                MAX_UNROLL);
    return item.range;
}

Flow translate_unrolled(Translator *t, const Statement *loop) {
    const Range *range = evaluate_unrolled_range(t, loop->loop.position);
    LoopExits *outer = t->loop, exits = {.broke = new_flag(t)};
    t->loop = &exits;
    Flow stops = 0;
    bool goes_on = true;
    int failures = t->errors->failures;
    uint64_t position = (uint64_t)range->start.constant.value.integer;
    for (uint64_t left = range_length(range); left && goes_on && t->errors->failures == failures;
         left--) {
        const Binding *mark = t->newest;
        t->builder.location = loop->location;
        exits.continued = new_flag(t);
        bind_name(t, loop->loop.position->name, literal_item(here(t), (int64_t)position));
        Flow flow = translate_unless_jumped(t, stops, loop->loop.body);
        unbind_to(t, mark);
        stops |= flow & (BREAKS | RETURNS);
        goes_on = flow & (FALLS | CONTINUES);
        position += (uint64_t)range->step.constant.value.integer;
    }
    t->loop = outer;
    return (goes_on || stops & BREAKS ? FALLS : 0) | (stops & RETURNS);
}

static const struct {
    const char *name;
    bool is_switch;
} known_hints[] = {{"warps", false},
                   {"stages", false},
                   {"cluster", false},
                   {"registers", false},
                   {"persistent", true}};

static int64_t evaluate_hint_value(Translator *t, const Expr *hint, bool is_switch) {
    Item item = evaluate(t, hint);
    if (is_switch && item.kind == ITEM_CONSTANT && element_is_integer(item.constant.element))
        item = convert(t, item, TYPE_BOOL);
    if (is_switch)
        return expect_constant_bool(t, item);
    int64_t value = expect_constant_int(t, item);
    if (value < 1)
        fail_expected(t, "a positive integer", item);
    return value;
}

static Hint evaluate_hint(Translator *t, const Expr *hint, HintList earlier) {
    const char *name = hint->label->text;
    VEC_EACH (other, earlier)
        if (other->name == name)
            fail_at(t, hint->location, "the hint `%s` is given twice", name);
    Speller speller = {.written = name};
    Text listed = {.arena = t->arena};
    for (int i = 0; i < COUNT_OF(known_hints); i++) {
        if (strcmp(name, known_hints[i].name) == 0)
            return (Hint){name, evaluate_hint_value(t, hint, known_hints[i].is_switch),
                          hint->location};
        consider_spelling(&speller, known_hints[i].name);
        text_printf(&listed, "%s%s", i ? ", " : "", known_hints[i].name);
    }
    fail_at(t, hint->location, "unknown hint `%s`; the hints are %s%s", name, text_string(&listed),
            spelling_help(t->arena, &speller));
}

#define INNER_LOOP_HELP "\nhelp: run over this range with a `for` inside the `parallel`"

static void plan_parallel(Translator *t, BinderList positions, Iteration *iterations) {
    static const Item unavailable = {
        ITEM_UNAVAILABLE,
        .reason = "cannot be used by another range of its `parallel`" INNER_LOOP_HELP};
    const Binding *mark = t->newest;
    for (int i = 0; i < positions.count; i++) {
        const Binder *binder = positions.items[i];
        for (int j = 0; j < i; j++)
            if (positions.items[j]->name == binder->name)
                fail_at(t, binder->location, "`%s` is declared twice", binder->name->text);
        iterations[i] = plan_iteration(t, binder);
        const Range *range = iterations[i].range;
        if (!is_host(range->start) || !is_host(range->end) || !is_host(range->step))
            fail_at(t, binder->value->location,
                    "the ranges of a `parallel` may use only extents and scalar parameters%s",
                    INNER_LOOP_HELP);
        bind_name(t, binder->name, unavailable);
    }
    unbind_to(t, mark);
}

void translate_parallel(Translator *t, const Statement *parallel) {
    BinderList positions = parallel->parallel.positions;
    if (t->region->outer)
        fail_at(t, parallel->location,
                "a `parallel` must stand at the kernel's top level, and run "
                "whatever the arguments are%s",
                t->in_parallel ? "\nhelp: list several ranges in one `parallel`, or use a `for`"
                               : "");
    if (positions.count > MAX_RANK)
        fail_at(t, parallel->location, "more ranges than the limit of %d", MAX_RANK);
    Iteration iterations[MAX_RANK] = {0};
    plan_parallel(t, positions, iterations);
    Parallel attributes = {0};
    Value *bounds[MAX_RANK * LOOP_CARRIED];
    for (int i = 0; i < positions.count; i++) {
        attributes.axes[i] = iterations[i].axis;
        memcpy(&bounds[(size_t)i * LOOP_CARRIED], iterations[i].bounds,
               sizeof iterations[i].bounds);
    }
    VEC_EACH (hint, parallel->parallel.hints)
        VEC_PUSH(t->arena, attributes.hints, evaluate_hint(t, *hint, attributes.hints));

    Region region;
    const Binding *mark = t->newest;
    Op *op = build_parallel(&t->builder, &attributes, bounds, positions.count);
    enter_region(t, &region, op->regions[0]);
    t->in_parallel = true;
    for (int i = 0; i < positions.count; i++)
        bind_position(t, &iterations[i], region.block->arguments.items[i]);
    translate_without_results(t, parallel->parallel.body);
    t->in_parallel = false;
    unbind_to(t, mark);
    leave_region(t);
}
