#include "cli/expectation.h"

#include "cli/report.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { NOISY_RUNS = 3, MARGIN = 4, BATCH = 1024 };

typedef struct Precision {
    double relative, absolute; // of one rounding; subnormal results may be flushed
} Precision;

static Precision precision_of(tilec_type type) {
    switch (type) {
    case TILEC_F16: return (Precision){0x1p-10, 0x1p-24};
    case TILEC_BF16: return (Precision){0x1p-7, 0x1p-126};
    case TILEC_F32: return (Precision){0x1p-23, 0x1p-126};
    case TILEC_F64: return (Precision){0x1p-52, 0x1p-1022};
    default: return (Precision){0, 0};
    }
}

static const char *element_at(const Array *array, size_t index) {
    return (const char *)array->tensor.data + index * tilec_type_bytes(array->tensor.type);
}

// Reads an array's elements in order, as doubles.
typedef struct Reader {
    const Array *array;
    size_t position;
    double batch[BATCH];
} Reader;

static double read_next(Reader *reader) {
    size_t left = reader->array->count - reader->position;
    if (reader->position % BATCH == 0)
        tilec_convert(TILEC_F64, reader->batch, reader->array->tensor.type,
                      element_at(reader->array, reader->position), left < BATCH ? left : BATCH,
                      NULL);
    return reader->batch[reader->position++ % BATCH];
}

// Infinite if only one of them is a NaN or an infinity.
static double distance(double a, double b) {
    if (a == b || (isnan(a) && isnan(b)))
        return 0;
    return isfinite(a) && isfinite(b) ? fabs(a - b) : INFINITY;
}

static Expected *expected_for(const Expectation *expectation, const Slot *slot) {
    return &expectation->results[slot - expectation->call->slots];
}

static void set_values(Expected *expected, Array values) {
    *expected = (Expected){values, allocate(values.count, sizeof(double)), 0};
}

static void find_typical_spread(Expected *expected) {
    double norm = 0;
    for (size_t i = 0; i < expected->values.count; i++)
        norm = isfinite(expected->spreads[i]) ? hypot(norm, expected->spreads[i]) : norm;
    expected->typical_spread = norm ? norm / sqrt((double)expected->values.count) : 0;
}

static void widen_spreads(const Expected *expected, const Array *noisy) {
    Reader exact = {.array = &expected->values}, other = {.array = noisy};
    for (size_t i = 0; i < noisy->count; i++)
        expected->spreads[i] =
            fmax(expected->spreads[i], distance(read_next(&exact), read_next(&other)));
}

// Evaluates on copies of the results. The run without noise comes first, and gives the values.
static tilec_status add_evaluation(const Expectation *expectation, unsigned noise,
                                   tilec_error *error) {
    const Call *call = expectation->call;
    tilec_argument *arguments = allocate((size_t)call->count, sizeof *arguments);
    Array *copies = allocate((size_t)call->count, sizeof *copies);
    for (int i = 0; i < call->count; i++) {
        arguments[i] = call->arguments[i];
        if (holds_result(&call->slots[i])) {
            copies[i] = copy_array(&call->slots[i].host);
            arguments[i].tensor.data = copies[i].tensor.data;
        }
    }
    tilec_status status = tilec_evaluate(call->kernel, arguments, call->count, noise, error);
    for (int i = 0; i < call->count; i++) {
        if (noise) {
            widen_spreads(&expectation->results[i], &copies[i]);
            free(copies[i].tensor.data);
        } else {
            set_values(&expectation->results[i], copies[i]);
        }
    }
    free(copies);
    free(arguments);
    return status;
}

tilec_status expect_reference(const Call *call, Expectation *expectation, tilec_error *error) {
    *expectation = (Expectation){call, allocate((size_t)call->count, sizeof(Expected))};
    tilec_status status = TILEC_OK;
    for (unsigned noise = 0; noise <= NOISY_RUNS && status == TILEC_OK; noise++)
        status = add_evaluation(expectation, noise, error);
    for (int i = 0; i < call->count; i++)
        find_typical_spread(&expectation->results[i]);
    return status;
}

static double coarsest_rounding(const Call *call) {
    enum { SUM_ROUNDINGS = 256 }; // that a long sum in a wide type may gather
    double coarsest = 0;
    EACH_SLOT (slot, call) {
        tilec_type type = slot->host.tensor.type;
        coarsest =
            fmax(coarsest, precision_of(type).relative * (type >= TILEC_F32 ? SUM_ROUNDINGS : 0.5));
    }
    return coarsest;
}

Expectation expect_staged(const Staging *staging) {
    const Call *call = staging->call;
    Expectation expectation = {call, allocate((size_t)call->count, sizeof(Expected))};
    double rounding = coarsest_rounding(call);
    EACH_SLOT (slot, call) {
        if (!holds_result(slot))
            continue;
        Expected *expected = expected_for(&expectation, slot);
        set_values(expected, fetch_result(staging, slot));
        Reader reader = {.array = &expected->values};
        for (size_t i = 0; slot->host.tensor.type >= TILEC_F16 && i < slot->host.count; i++) {
            double value = read_next(&reader);
            expected->spreads[i] = isfinite(value) ? rounding * fabs(value) : 0;
        }
        find_typical_spread(expected);
    }
    return expectation;
}

static double tolerance_at(const Expected *expected, size_t index, double wanted) {
    Precision precision = precision_of(expected->values.tensor.type);
    double rounding = isfinite(wanted) ? precision.relative * fabs(wanted) + precision.absolute : 0;
    return MARGIN * (expected->spreads[index] + expected->typical_spread) + rounding;
}

static char *describe_position(const Array *array, size_t index) {
    char *text = formatted("%s", "");
    for (int d = 0; d < array->tensor.rank; d++)
        append(&text, "%s%" PRId64, d ? ", " : "",
               (int64_t)index / array->tensor.strides[d] % array->tensor.extents[d]);
    return text;
}

static char *compare(const char *name, const Expected *expected, const Array *result) {
    Reader got_reader = {.array = result}, wanted_reader = {.array = &expected->values};
    size_t wrong = 0, size = tilec_type_bytes(result->tensor.type);
    char *text = NULL;
    for (size_t i = 0; i < result->count; i++) {
        double got = read_next(&got_reader), wanted = read_next(&wanted_reader);
        double tolerance = tolerance_at(expected, i, wanted);
        // Without a tolerance, bytes decide, since a double cannot tell long integers apart.
        bool is_right =
            tolerance || !isfinite(wanted)
                ? distance(got, wanted) <= tolerance
                : !memcmp(element_at(result, i), element_at(&expected->values, i), size);
        if (is_right || wrong++)
            continue;
        char *position = describe_position(result, i);
        text = formatted("%s[%s] is %.9g, but should be %.9g to within %.2g", name, position, got,
                         wanted, tolerance);
        free(position);
    }
    if (text)
        append(&text, " (%zu of %zu elements differ)", wrong, result->count);
    return text;
}

char *find_difference(const Expectation *expectation, const Staging *staging) {
    char *difference = NULL;
    EACH_SLOT (slot, expectation->call) {
        if (difference || !holds_result(slot))
            continue;
        Array result = fetch_result(staging, slot);
        difference = compare(slot->parameter->name, expected_for(expectation, slot), &result);
        free(result.tensor.data);
    }
    return difference;
}

void free_expectation(const Expectation *expectation) {
    for (int i = 0; i < expectation->call->count; i++) {
        free(expectation->results[i].values.tensor.data);
        free(expectation->results[i].spreads);
    }
    free(expectation->results);
}
