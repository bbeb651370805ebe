#include "cli/random.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Data repeats after PERIOD elements, a prime, since drawing a billion values would take long.
enum { BATCH = 1024, SMALL_INTEGERS = 10, PERIOD = 1048573 };

// A prime, so that steps of this size visit every value below a limit before repeating one.
#define SCATTERING_STEP UINT64_C(2654435761)

typedef struct Source {
    unsigned short state[3];
    tilec_type type;
    tilec_use use;
    size_t count;
    uint64_t start;
} Source;

static bool is_signed(tilec_type integer) {
    return integer <= TILEC_I64;
}

static double draw_data(Source *source) {
    double unit = erand48(source->state);
    if (source->type >= TILEC_F16)
        return 2 * unit - 1;
    return (int)(unit * (source->type == TILEC_BOOL ? 2 : SMALL_INTEGERS));
}

// From 0 to the limit, in uneven steps.
static double draw_offset(Source *source, size_t position) {
    double limit = (double)source->use.limit, last = (double)source->count - 1;
    if (position == 0 || position == source->count - 1)
        return position ? limit : 0;
    return floor(((double)position + erand48(source->state) - 0.5) / last * limit);
}

// One chain through them all, which ends at -1 or, without a sign, just past the end.
static double draw_link(const Source *source, size_t position) {
    bool is_last = (int64_t)position + 1 >= source->use.limit;
    double end = is_signed(source->type) ? -1 : (double)source->use.limit;
    return is_last ? end : (double)position + 1;
}

static double draw(Source *source, size_t position) {
    uint64_t limit = (uint64_t)source->use.limit;
    switch (source->use.kind) {
    case TILEC_DATA: return draw_data(source);
    case TILEC_LENGTHS: return floor(erand48(source->state) * ((double)limit + 1));
    case TILEC_OFFSETS: return draw_offset(source, position);
    case TILEC_LINKS: return draw_link(source, position);
    default: return limit ? (double)((source->start + position * SCATTERING_STEP) % limit) : 0;
    }
}

static tilec_use fit_use(tilec_use use, const Array *array) {
    // Places must differ, or blocks would race. Stores to those outside a tensor do nothing.
    if (use.kind == TILEC_PLACES && (size_t)use.limit < array->count)
        use.limit = (int64_t)array->count;
    size_t bits = 8 * tilec_type_bytes(array->tensor.type) - is_signed(array->tensor.type);
    if (bits < 63 && use.limit >> bits)
        use.limit = (INT64_C(1) << bits) - 1;
    return use;
}

void randomize_array(const char *name, tilec_use use, Array *array) {
    Source source = {.type = array->tensor.type, .use = fit_use(use, array), .count = array->count};
    for (const char *letter = name; *letter; letter++) {
        source.state[0] ^= (unsigned char)*letter;
        source.start = (uint64_t)nrand48(source.state);
    }
    char *data = array->tensor.data;
    size_t size = tilec_type_bytes(source.type);
    size_t drawn = use.kind == TILEC_DATA && array->count > PERIOD ? PERIOD : array->count;
    for (size_t done = 0; done < drawn; done += BATCH) {
        double values[BATCH];
        size_t count = drawn - done < BATCH ? drawn - done : BATCH;
        for (size_t i = 0; i < count; i++)
            values[i] = draw(&source, done + i);
        tilec_convert(source.type, data + done * size, TILEC_F64, values, count, NULL); // they fit
    }
    for (size_t done = drawn; done < array->count; done += PERIOD)
        memcpy(data + done * size, data,
               (array->count - done < PERIOD ? array->count - done : PERIOD) * size);
}
