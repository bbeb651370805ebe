// wmma. A fragment's layout is the implementation's choice. Here element e of the matrix, counted
// along its rows, is in lane e % 32, and the lane's elements repeat to fill its registers.
#include "sim/exec/memory.h"
#include "sim/exec/order.h"
#include "sim/isa/family.h"
#include "sim/isa/floats.h"

enum { DEPTH = 16, SUMS = 256, MOST_ELEMENTS = 512, BASE_ALIGNMENT = 32, STRIDE_ALIGNMENT = 16 };

typedef enum Role { LEFT, RIGHT, SUM } Role;

typedef struct Fragment {
    const Operand *registers;
    Type type;
    uint32_t rows, columns;
    uint32_t element_bytes, elements; // the latter in each lane, without repeats
    uint32_t register_count;
} Fragment;

static Fragment fragment_of(const Instruction *in, Role role, Type type, const Operand *registers) {
    uint32_t m = 8U << in->variant, n = SUMS / m;
    Fragment fragment = {.registers = registers,
                         .type = type,
                         .rows = role == RIGHT ? DEPTH : m,
                         .columns = role == LEFT ? DEPTH : n,
                         .element_bytes = (uint32_t)sim_types[type].bits / 8};
    fragment.elements = fragment.rows * fragment.columns / WARP_LANES;
    fragment.register_count =
        role != SUM && type == TYPE_F16 ? 8 : fragment.elements * fragment.element_bytes / 4;
    return fragment;
}

// The bytes of a lane's `index`th element.
static void *element_of(const Warp *warp, const Fragment *fragment, uint32_t index, uint32_t lane) {
    uint32_t offset = index * fragment->element_bytes;
    return (uint8_t *)&((uint32_t *)row_of(warp, &fragment->registers[offset / 4]))[lane] +
           offset % 4;
}

// Where each lane's `index`th element lies. `stride` is NULL if the matrix is packed.
static void find_addresses(Warp *warp, const Fragment *fragment, const Operand *address,
                           const Operand *stride, uint32_t index, uint64_t addresses[WARP_LANES]) {
    bool is_by_columns = has(warp->at, MOD_COLUMN_MAJOR);
    uint64_t base = address_of(warp, address, 0);
    uint64_t pitch = stride          ? (uint32_t)read_lane(warp, stride, 0)
                     : is_by_columns ? fragment->rows
                                     : fragment->columns;
    if (base % BASE_ALIGNMENT || pitch * fragment->element_bytes % STRIDE_ALIGNMENT)
        sim_fault(warp, -1, FAILURE_ALIGNMENT,
                  "misaligned access: a matrix must start at a multiple of %d bytes, and its "
                  "stride be a multiple of %d",
                  BASE_ALIGNMENT, STRIDE_ALIGNMENT);
    EACH_BIT (lane, ALL_LANES) {
        uint32_t element = index % fragment->elements * WARP_LANES + lane;
        uint64_t row = element / fragment->columns, column = element % fragment->columns;
        uint64_t offset = is_by_columns ? column * pitch + row : row * pitch + column;
        addresses[lane] = base + offset * fragment->element_bytes;
    }
}

static const Operand *stride_of(const Instruction *in) {
    return in->argument_count == 3 ? &in->operands[in->operand_count - 1] : NULL;
}

static void load(Warp *warp, const Instruction *in, uint32_t lanes, Role role) {
    Fragment fragment = fragment_of(in, role, in->type, in->operands);
    uint32_t size = fragment.element_bytes, count = fragment.register_count * 4 / size;
    uint8_t *bytes[MOST_ELEMENTS / WARP_LANES][WARP_LANES];
    require_full_warp(warp, lanes);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t addresses[WARP_LANES];
        find_addresses(warp, &fragment, in->operands + in->lengths[0], stride_of(in), i, addresses);
        sim_access_at(warp, addresses, size, ACCESS_READ, lanes, bytes[i]);
    }
    for (uint32_t i = 0; i < count; i++)
        EACH_BIT (lane, lanes)
            memcpy(element_of(warp, &fragment, i, lane), bytes[i][lane], size);
    converge(warp, lanes);
}

HANDLER(load_left) {
    load(warp, in, lanes, LEFT);
}

HANDLER(load_right) {
    load(warp, in, lanes, RIGHT);
}

HANDLER(load_sums) {
    load(warp, in, lanes, SUM);
}

HANDLER(store) {
    Fragment fragment = fragment_of(in, SUM, in->type, in->operands + 1);
    require_full_warp(warp, lanes);
    for (uint32_t i = 0; i < fragment.elements; i++) {
        uint64_t addresses[WARP_LANES];
        Piece values[WARP_LANES];
        find_addresses(warp, &fragment, in->operands, stride_of(in), i, addresses);
        EACH_BIT (lane, lanes)
            memcpy(&values[lane], element_of(warp, &fragment, i, lane), fragment.element_bytes);
        sim_store_at(warp, addresses, fragment.element_bytes, lanes, values);
    }
    converge(warp, lanes);
}

// D, A, B and C. With f16 inputs, the opcode names only the types of D and C.
static void find_fragments(const Instruction *in, Fragment fragments[4]) {
    bool is_bf16 = in->source_type == TYPE_BF16;
    Type input = is_bf16 ? TYPE_BF16 : TYPE_F16;
    const Role roles[] = {SUM, LEFT, RIGHT, SUM};
    const Type types[] = {in->type, input, input, is_bf16 ? TYPE_F32 : in->source_type};
    const Operand *registers = in->operands;
    for (int i = 0; i < 4; registers += in->lengths[i++])
        fragments[i] = fragment_of(in, roles[i], types[i], registers);
}

static void read_matrix(const Warp *warp, const Fragment *fragment, float *values) {
    for (uint32_t i = 0; i < fragment->elements * WARP_LANES; i++) {
        uint32_t bits = 0;
        memcpy(&bits, element_of(warp, fragment, i / WARP_LANES, i % WARP_LANES),
               fragment->element_bytes);
        values[i] = (float)float_value(bits, fragment->type);
    }
}

HANDLER(multiply) {
    Fragment fragments[4], *d = &fragments[0];
    float a[MOST_ELEMENTS] = {0}, b[MOST_ELEMENTS] = {0}, c[SUMS] = {0};
    require_full_warp(warp, lanes);
    find_fragments(in, fragments);
    read_matrix(warp, &fragments[1], a);
    read_matrix(warp, &fragments[2], b);
    read_matrix(warp, &fragments[3], c);
    for (uint32_t i = 0; i < SUMS; i++) {
        for (uint32_t k = 0; k < DEPTH; k++)
            c[i] += a[i / d->columns * DEPTH + k] * b[k * d->columns + i % d->columns];
        uint32_t bits = d->type == TYPE_F32 ? f32_bits(c[i]) : narrow_f16(c[i]);
        memcpy(element_of(warp, d, i / WARP_LANES, i % WARP_LANES), &bits, d->element_bytes);
    }
}

static const char *check_fragments(Instruction *in) {
    Fragment fragments[4];
    Role role = in->run == load_left ? LEFT : in->run == load_right ? RIGHT : SUM;
    int first = in->run == store, end = in->run == multiply ? 4 : first + 1;
    if (in->run == multiply)
        find_fragments(in, fragments);
    else
        fragments[first] = fragment_of(in, role, in->type, NULL);
    for (int i = first; i < end; i++)
        if (in->lengths[i] != fragments[i].register_count)
            return "a fragment has the wrong number of registers";
    return NULL;
}

#define SHAPES " =m8n32k16|m16n16k16|m32n8k16 "
#define WMMA(name, rest, signature, handler)                                                 \
    ROW("wmma." name " sync aligned row|col" SHAPES rest, signature, handler, CONVERGE_WARP, \
        .prepare = check_fragments)

const Definition sim_wmma_instructions[] = {
    WMMA("load.a", "?global|shared f16|bf16", "Vm?u", load_left),
    WMMA("load.b", "?global|shared f16|bf16", "Vm?u", load_right),
    WMMA("load.c", "?global|shared f16|f32", "Vm?u", load_sums),
    WMMA("store.d", "?global|shared f16|f32", "mv?u", store),
    WMMA("mma", "row|col f16|f32 f16|f32", "Vvvv", multiply),
    WMMA("mma", "row|col f32 bf16 bf16 f32", "Vvvv", multiply),
    END_OF_TABLE,
};
