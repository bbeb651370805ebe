#include "runtime/launch/classify.h"

#include "runtime/launch/overlap.h"

static int64_t vector_elements(const tilec_tensor *tensor) {
    return VECTOR_BYTES / (int64_t)tilec_type_bytes(tensor->type);
}

static Footprint check_address(Attempt *attempt, const PlanTensor *declared,
                               const tilec_tensor *tensor) {
    Footprint footprint;
    bool is_empty = tensor_is_empty(tensor);
    if (!tensor->data && !is_empty)
        REFUSE(attempt, declared->location, "the address of '%s' is null", declared->name);
    if (!is_empty && (uintptr_t)tensor->data & (tilec_type_bytes(tensor->type) - 1))
        REFUSE(attempt, declared->location,
               "the address of '%s' is not a multiple of %d, the size of its %s elements",
               declared->name, element_bytes(declared->element), element_name(declared->element));
    if (!measure_footprint(tensor, &footprint))
        REFUSE(attempt, declared->location, "the strides of '%s' lead outside the address space",
               declared->name);
    if (declared->role != TENSOR_IN && overlaps_itself(tensor))
        REFUSE(attempt, declared->location,
               "'%s' is written, but its strides give several of its elements one address",
               declared->name);
    return footprint;
}

static bool is_aligned_along(const tilec_tensor *tensor, int unit_dimension) {
    int64_t bytes = (int64_t)tilec_type_bytes(tensor->type);
    for (int d = 0; d < tensor->rank; d++) {
        if (d == unit_dimension || tensor->extents[d] == 1)
            continue;
        int64_t stride = tensor->strides[d] * bytes;
        if (stride <= 0 || stride % VECTOR_BYTES || stride >= MAP_STRIDE_LIMIT)
            return false;
    }
    return (uintptr_t)tensor->data % VECTOR_BYTES == 0;
}

// A dimension of extent 1 may stand as the unit one, so that a single row or column shares the
// variant of a whole matrix; but a dimension whose stride really is 1 comes first.
static int find_unit_dimension(const tilec_tensor *tensor) {
    int single = NO_AXIS;
    for (int d = tensor->rank - 1; d >= 0; d--) {
        if (tensor->extents[d] > 1 && tensor->strides[d] == 1)
            return d;
        if (tensor->extents[d] == 1 && single == NO_AXIS)
            single = d;
    }
    return single;
}

static TensorVariant classify_tensor(tilec_tensor *tensor) {
    TensorVariant variant = {.unit_dimension = tensor->rank - 1, .same_as = NO_TENSOR};
    bool is_empty = tensor_is_empty(tensor);
    if (!is_empty)
        variant.unit_dimension = find_unit_dimension(tensor);
    int unit = variant.unit_dimension;
    variant.aligned = !is_empty && unit != NO_AXIS && is_aligned_along(tensor, unit);
    variant.whole_rows = variant.aligned && tensor->extents[unit] % vector_elements(tensor) == 0;
    for (int d = 0; d < tensor->rank; d++)
        if (is_empty || tensor->extents[d] == 1)
            tensor->strides[d] = d == unit ? 1 : vector_elements(tensor);
    return variant;
}

// Links each tensor to the first written one that is the same view, and refuses other overlaps.
static void find_aliases(Attempt *attempt, const Interface *interface, const Bound *bound,
                         const Footprint *footprints, TensorVariant *variants) {
    const PlanTensor *declared = interface->tensors.items;
    for (int written = 0; written < interface->tensors.count; written++) {
        if (declared[written].role == TENSOR_IN || variants[written].same_as != NO_TENSOR)
            continue;
        const tilec_tensor *tensor = &bound->tensors[written];
        for (int other = 0; other < interface->tensors.count; other++) {
            if (other == written || !tensors_overlap(tensor, footprints[written],
                                                     &bound->tensors[other], footprints[other]))
                continue;
            if (!same_view(tensor, &bound->tensors[other]))
                REFUSE(attempt, declared[written].location,
                       "'%s' is written, but it shares memory with '%s'\n"
                       "pass separate buffers, disjoint slices, or the very same view",
                       declared[written].name, declared[other].name);
            variants[other].same_as = written;
        }
    }
}

static bool is_compact(const Interface *interface, const Bound *bound) {
    for (int i = 0; i < interface->symbols.count; i++)
        if (interface->symbols.items[i].argument == NO_ARGUMENT &&
            bound->symbols[i].integer > COMPACT_EXTENT)
            return false;
    for (int i = 0; i < interface->tensors.count; i++)
        for (int d = 0; d < bound->tensors[i].rank; d++)
            if (bound->tensors[i].extents[d] > COMPACT_EXTENT)
                return false;
    return true;
}

Variant classify_arguments(Attempt *attempt, const Interface *interface, Bound *bound,
                           TensorVariant *storage) {
    Footprint footprints[MOST_TENSORS];
    for (int i = 0; i < interface->tensors.count; i++) {
        const PlanTensor *declared = &interface->tensors.items[i];
        // Scratch overlaps nothing once check_workspace has passed.
        footprints[i] = declared->role == TENSOR_SCRATCH
                            ? (Footprint){0}
                            : check_address(attempt, declared, &bound->tensors[i]);
        storage[i] = classify_tensor(&bound->tensors[i]);
    }
    find_aliases(attempt, interface, bound, footprints, storage);
    return (Variant){.tensors = storage, .compact = is_compact(interface, bound)};
}

bool variants_equal(Variant a, Variant b, int tensor_count) {
    for (int i = 0; i < tensor_count; i++) {
        const TensorVariant *x = &a.tensors[i], *y = &b.tensors[i];
        if (x->unit_dimension != y->unit_dimension || x->aligned != y->aligned ||
            x->whole_rows != y->whole_rows || x->same_as != y->same_as)
            return false;
    }
    return a.compact == b.compact;
}

void check_workspace(Attempt *attempt, const Interface *interface, const Bound *bound,
                     Workspace workspace) {
    size_t needed = bound->workspace.bytes, available = workspace.bytes;
    if (!needed)
        return;
    if (available < needed)
        REFUSE(attempt, interface->location, "'%s' needs a workspace of %zu bytes, but has %zu",
               interface->name, needed, available);
    tilec_tensor used = {(void *)workspace.address, TILEC_U8, 1, {(int64_t)needed}, {1}};
    Footprint used_bytes, footprint;
    if (workspace.address % VECTOR_BYTES || !measure_footprint(&used, &used_bytes))
        REFUSE(attempt, interface->location, "the workspace must be memory aligned to %d bytes",
               VECTOR_BYTES);
    for (int i = 0; i < interface->tensors.count; i++) {
        const PlanTensor *declared = &interface->tensors.items[i];
        if (declared->role != TENSOR_SCRATCH && measure_footprint(&bound->tensors[i], &footprint) &&
            tensors_overlap(&used, used_bytes, &bound->tensors[i], footprint))
            REFUSE(attempt, declared->location, "'%s' shares memory with the workspace",
                   declared->name);
    }
}
