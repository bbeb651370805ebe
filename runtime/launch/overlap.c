// Two views share a byte when some sum of stride * count, each count within its bound, comes to the
// distance between them. The search takes the longest stride first, which leaves few choices.
#include "runtime/launch/overlap.h"

#include <stdlib.h>

enum { SEARCH_BUDGET = 1 << 16 };
static const int64_t ADDRESS_LIMIT = INT64_C(1) << 60; // sums of a few spans stay in 64 bits

typedef struct Term {
    int64_t stride, most; // stride * (0..most), in bytes
} Term;

typedef struct Search {
    Term terms[2 * TILEC_MAX_RANK]; // longest stride first
    int count;
    int64_t slack; // a sum may fall short of its target by this much
    int budget;
} Search;

bool tensor_is_empty(const tilec_tensor *tensor) {
    for (int d = 0; d < tensor->rank; d++)
        if (tensor->extents[d] == 0)
            return true;
    return false;
}

bool same_view(const tilec_tensor *a, const tilec_tensor *b) {
    if (a->data != b->data || a->type != b->type || a->rank != b->rank)
        return false;
    for (int d = 0; d < a->rank; d++)
        if (a->extents[d] != b->extents[d] || (a->extents[d] > 1 && a->strides[d] != b->strides[d]))
            return false;
    return true;
}

bool measure_footprint(const tilec_tensor *tensor, Footprint *footprint) {
    *footprint = (Footprint){0};
    if (tensor_is_empty(tensor))
        return true;
    if ((uintptr_t)tensor->data >= (uintptr_t)ADDRESS_LIMIT)
        return false;
    int64_t bytes = (int64_t)tilec_type_bytes(tensor->type), address = (intptr_t)tensor->data;
    *footprint = (Footprint){address, address + bytes};
    for (int d = 0; d < tensor->rank; d++) {
        int64_t reach, *edge = tensor->strides[d] < 0 ? &footprint->first : &footprint->end;
        if (__builtin_mul_overflow(tensor->strides[d], tensor->extents[d] - 1, &reach) ||
            __builtin_mul_overflow(reach, bytes, &reach) ||
            __builtin_add_overflow(*edge, reach, edge))
            return false;
    }
    return footprint->first >= 0 && footprint->end <= ADDRESS_LIMIT;
}

static void add_term(Search *search, Term term) {
    int at = search->count++;
    for (; at > 0 && search->terms[at - 1].stride < term.stride; at--)
        search->terms[at] = search->terms[at - 1];
    search->terms[at] = term;
}

static void add_dimensions(Search *search, const tilec_tensor *tensor) {
    int64_t bytes = (int64_t)tilec_type_bytes(tensor->type);
    for (int d = 0; d < tensor->rank; d++)
        if (tensor->extents[d] > 1 && tensor->strides[d])
            add_term(search, (Term){labs(tensor->strides[d]) * bytes, tensor->extents[d] - 1});
}

// A term whose stride is a multiple of a shorter one's, and which that one spans without a gap,
// only lengthens it.
static void merge_terms(Search *search) {
    for (int i = search->count - 1; i > 0; i--) {
        Term *shorter = &search->terms[i], *longer = &search->terms[i - 1];
        int64_t ratio = longer->stride / shorter->stride;
        if (longer->stride % shorter->stride || ratio > shorter->most + 1)
            continue;
        *longer = (Term){shorter->stride, shorter->most + ratio * longer->most};
        search->count--;
        for (int j = i; j < search->count; j++)
            search->terms[j] = search->terms[j + 1];
    }
}

static int64_t gcd(int64_t a, int64_t b) {
    return b ? gcd(b, a % b) : a;
}

static int64_t reach_from(const Search *search, int first) {
    int64_t reach = 0;
    for (int i = first; i < search->count; i++)
        reach += search->terms[i].stride * search->terms[i].most;
    return reach;
}

// Whether the terms from `first` on can sum to `target`, less at most the slack.
static bool can_reach(Search *search, int first, int64_t target) {
    if (first == search->count)
        return target <= search->slack;
    int64_t divisor = 0;
    for (int i = first; i < search->count; i++)
        divisor = gcd(search->terms[i].stride, divisor);
    if (target % divisor > search->slack)
        return false;
    Term term = search->terms[first];
    int64_t rest = reach_from(search, first + 1) + search->slack;
    int64_t times = target / term.stride < term.most ? target / term.stride : term.most;
    for (; times >= 0 && target - times * term.stride <= rest; times--)
        if (--search->budget < 0 || can_reach(search, first + 1, target - times * term.stride))
            return true;
    return false;
}

bool tensors_overlap(const tilec_tensor *a, Footprint a_bytes, const tilec_tensor *b,
                     Footprint b_bytes) {
    if (a_bytes.end <= b_bytes.first || b_bytes.end <= a_bytes.first)
        return false;
    // Walks up from the first byte of `a` and down from the last of `b`, to see if they meet.
    Search search = {.slack = (int64_t)(tilec_type_bytes(a->type) + tilec_type_bytes(b->type)) - 2,
                     .budget = SEARCH_BUDGET};
    add_dimensions(&search, a);
    add_dimensions(&search, b);
    merge_terms(&search);
    return can_reach(&search, 0, b_bytes.end - 1 - a_bytes.first);
}

bool overlaps_itself(const tilec_tensor *tensor) {
    if (tensor_is_empty(tensor))
        return false;
    for (int d = 0; d < tensor->rank; d++)
        if (tensor->extents[d] > 1 && !tensor->strides[d])
            return true;
    Search dimensions = {0};
    add_dimensions(&dimensions, tensor);
    // Two positions first differ along `i`. The shorter strides, either way, must undo that.
    for (int i = 0; i < dimensions.count; i++) {
        int64_t target = reach_from(&dimensions, i + 1) - dimensions.terms[i].stride;
        if (target < 0)
            continue;
        Search search = dimensions;
        search.budget = SEARCH_BUDGET;
        search.terms[i].most--;
        for (int j = i + 1; j < search.count; j++)
            search.terms[j].most *= 2;
        if (can_reach(&search, i, target))
            return true;
    }
    return false;
}
