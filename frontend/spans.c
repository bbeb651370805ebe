#include "frontend/spans.h"

#include "frontend/arithmetic.h"
#include "frontend/conversions.h"
#include "frontend/shapes.h"
#include "frontend/source_limits.h"

static Item range_item(Translator *t, ItemKind kind, Range range) {
    return (Item){kind, here(t), .range = arena_copy(t->arena, &range, 1, sizeof range)};
}

static Item span_item(Translator *t, Span span) {
    return (Item){ITEM_SPAN, here(t), .span = arena_copy(t->arena, &span, 1, sizeof span)};
}

Item new_range(Translator *t, Item start, Item end, Item step) {
    Range range = {.start = expect_int(t, start)};
    range.end = expect_int(t, end);
    range.step = step.kind == ITEM_OMITTED ? literal_item(here(t), 1) : expect_int(t, step);
    if (range.step.kind == ITEM_CONSTANT && !range.step.constant.value.integer)
        fail_at(t, step.location, "a range's step cannot be 0");
    return range_item(t, ITEM_RANGE, range);
}

Item new_tiles(Translator *t, Item extent_or_range, Item size) {
    if (extent_or_range.kind == ITEM_SPAN)
        fail_at(
            t, extent_or_range.location,
            "`tiles` cuts an extent or a range, not a span\nhelp: write `tiles(m.start..m.end)`");
    Item whole = extent_or_range.kind == ITEM_RANGE
                     ? extent_or_range
                     : new_range(t, literal_item(here(t), 0), extent_or_range, (Item){0});
    Range range = *whole.range;
    if (range.step.kind != ITEM_CONSTANT || range.step.constant.value.integer != 1)
        fail_at(t, range.step.location,
                "`tiles` cuts consecutive positions, so its range takes no step\n"
                "help: `tiles(lo..hi, 64)` gives the spans a size");
    if (size.kind != ITEM_OMITTED) {
        int64_t length = expect_constant_int(t, size);
        if (length < 1 || length > MAX_TILE_ELEMENTS)
            fail_at(t, size.location, "a span's size must be from 1 to %d, and this is %s",
                    MAX_TILE_ELEMENTS, constant_text(t->arena, size.constant));
        range.tile_size = (int)length;
    }
    return range_item(t, ITEM_TILES, range);
}

bool range_is_constant(const Range *range) {
    return range->start.kind == ITEM_CONSTANT && range->end.kind == ITEM_CONSTANT &&
           range->step.kind == ITEM_CONSTANT;
}

uint64_t range_length(const Range *constant) {
    int64_t start = constant->start.constant.value.integer;
    int64_t end = constant->end.constant.value.integer;
    int64_t step = constant->step.constant.value.integer;
    if (step > 0)
        return start < end ? ((uint64_t)end - (uint64_t)start - 1) / (uint64_t)step + 1 : 0;
    return start > end ? ((uint64_t)start - (uint64_t)end - 1) / -(uint64_t)step + 1 : 0;
}

Item new_piece(Translator *t, const Axis *axis, const Range *range, Item position) {
    return span_item(t, (Span){axis, *range, position, literal_item(here(t), 0)});
}

bool is_span_like(Item item) {
    return item.kind == ITEM_SPAN || item.kind == ITEM_RANGE;
}

const Span *expect_span(Translator *t, Item item) {
    if (item.kind == ITEM_SPAN)
        return item.span;
    if (item.kind != ITEM_RANGE)
        fail_expected(t, "a span", item);
    if (!range_is_constant(item.range))
        fail_at(t, item.location,
                "only a range with compile-time bounds is a span\n"
                "help: move a fixed one, as in `start + (0..64)`, or loop over `tiles(lo..hi)`");
    const Axis *axis = new_plain_axis(t, range_length(item.range), item.location);
    return new_piece(t, axis, item.range, item.range->start).span;
}

Item shift_span(Translator *t, Item span, OpKind add_or_sub, Item distance) {
    Span moved = *expect_span(t, span);
    if (!is_number(distance) || item_type(distance).rank ||
        !element_is_integer(item_type(distance).element))
        fail_at(
            t, distance.location,
            "a span moves by an integer, not by %s\nhelp: `index(m)` gives its positions as a tile",
            describe_item(t->arena, distance));
    moved.shift = combine(t, add_or_sub, moved.shift, expect_int(t, distance));
    return span_item(t, moved);
}

Item span_start(Translator *t, const Span *span) {
    return combine(t, OP_ADD, span->position, span->shift);
}

int64_t span_step(const Span *span) {
    return span->range.step.constant.value.integer;
}

static Item span_end(Translator *t, const Span *span) {
    Item end = span->range.end;
    if (span->axis->name) {
        Item size = value_item(here(t), build_axis_size(&t->builder, span->axis));
        end = combine(t, OP_MIN, combine(t, OP_ADD, span->position, size), end);
    }
    return combine(t, OP_ADD, end, span->shift);
}

static Item span_id(Translator *t, const Span *span) {
    if (!span->range.tile_size)
        fail_at(
            t, here(t),
            "only a span from `tiles` with a given size has an `id`\nhelp: write `tiles(n, 64)`");
    Item distance = combine(t, OP_SUB, span->position, span->range.start);
    return combine(t, OP_FLOOR_DIV, distance, literal_item(here(t), span->range.tile_size));
}

Item span_member(Translator *t, Item span, const Name *member) {
    if (!is_span_like(span))
        fail_at(t, here(t),
                "%s has no `.%s`\nhelp: only spans have members; built-ins are functions, "
                "as in `sum(x)`, `f32(x)` and `transpose(x)`",
                describe_item(t->arena, span), member->text);
    if (strcmp(member->text, "start") == 0)
        return span.kind == ITEM_RANGE ? span.range->start : span_start(t, span.span);
    if (strcmp(member->text, "end") == 0)
        return span.kind == ITEM_RANGE ? span.range->end : span_end(t, span.span);
    if (strcmp(member->text, "id") == 0)
        return span_id(t, expect_span(t, span));
    fail_at(t, here(t), "a span has no `.%s`; it has `.start`, `.end` and `.id`", member->text);
}

Item span_positions(Translator *t, const Span *span) {
    Item counts = value_item(here(t), build_iota(&t->builder, span->axis));
    if (span_step(span) != 1)
        counts = combine(t, OP_MUL, counts, span->range.step);
    return combine(t, OP_ADD, counts, span_start(t, span));
}

const Axis *expect_axis(Translator *t, Item item) {
    if (is_span_like(item))
        return expect_span(t, item)->axis;
    if (item.kind != ITEM_CONSTANT)
        fail_at(t, item.location,
                "a tile's axis is a span or a compile-time length, not %s\n"
                "help: cut a run-time extent with `tiles(...)`, and name the span here",
                describe_item(t->arena, item));
    int64_t length = expect_constant_int(t, item);
    if (length < 0)
        fail_expected(t, "a positive length", item);
    return new_plain_axis(t, (uint64_t)length, item.location);
}
