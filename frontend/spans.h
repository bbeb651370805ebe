// Ranges, and the spans that they stand for or are cut into.
#ifndef TILEC_FRONTEND_SPANS_H
#define TILEC_FRONTEND_SPANS_H

#include "frontend/translator.h"

// Its items are scalar ints.
struct Range {
    Item start, end, step;
    int tile_size; // for `tiles`: 0 where the compiler picks it
};

struct Span {
    const Axis *axis;
    Range range;   // the one that it stands for or is a piece of
    Item position; // its first, before any shift
    Item shift;
};

Item new_range(Translator *t, Item start, Item end, Item step); // the step may be omitted
Item new_tiles(Translator *t, Item extent_or_range, Item size); // the size may be omitted
bool range_is_constant(const Range *range);
uint64_t range_length(const Range *constant);

Item new_piece(Translator *t, const Axis *axis, const Range *range, Item position);
bool is_span_like(Item item); // a span or a range
const Span *expect_span(Translator *t, Item item);
Item shift_span(Translator *t, Item span, OpKind add_or_sub, Item distance);

Item span_start(Translator *t, const Span *span);
int64_t span_step(const Span *span);
Item span_member(Translator *t, Item span, const Name *member);
Item span_positions(Translator *t, const Span *span);

// The axis that a span or a compile-time length gives a tile.
const Axis *expect_axis(Translator *t, Item item);

#endif
