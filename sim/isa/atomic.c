// atom and red. They are atomic on the host too, since other clusters run on other CPU threads.
#include "sim/exec/memory.h"
#include "sim/exec/order.h"
#include "sim/isa/family.h"
#include "sim/isa/floats.h"

#define OPERATIONS "=add|min|max|inc|dec|and|or|xor|exch"
typedef enum Operation { ADD, MIN, MAX, INC, DEC, AND, OR, XOR, EXCHANGE, SWAP_IF_EQUAL } Operation;

static uint64_t add_floats(const Instruction *in, uint64_t old, uint64_t operand) {
    Type type = in->type;
    if (type == TYPE_F64)
        return f64_bits(as_f64(old) + as_f64(operand));
    if (type == TYPE_F32 && in->space == SPACE_SHARED)
        return f32_bits(as_f32((uint32_t)old) + as_f32((uint32_t)operand));
    if (type == TYPE_F32)
        return flush_f32(
            f32_bits(as_f32(flush_f32((uint32_t)old)) + as_f32(flush_f32((uint32_t)operand))));
    uint64_t sum = 0;
    for (int shift = 0; shift < type_bits(in); shift += 16)
        sum |=
            narrow_half(float_value(old >> shift, type) + float_value(operand >> shift, type), type)
            << shift;
    return sum;
}

static uint64_t updated(const Instruction *in, uint64_t old, uint64_t operand, uint64_t second) {
    bool is_less = is_signed(in) ? (int64_t)old < (int64_t)operand : old < operand;
    switch ((Operation)in->variant) {
    case ADD:
        return sim_types[in->type].kind == KIND_FLOAT ? add_floats(in, old, operand)
                                                      : old + operand;
    case MIN: return is_less ? old : operand;
    case MAX: return is_less ? operand : old;
    case INC: return is_less ? old + 1 : 0;
    case DEC: return old == 0 || old > operand ? operand : old - 1;
    case AND: return old & operand;
    case OR: return old | operand;
    case XOR: return old ^ operand;
    case EXCHANGE: return operand;
    default: return old == operand ? second : old;
    }
}

#define UPDATE(Cell)                                                                  \
    {                                                                                 \
        Cell *cell = bytes, old = __atomic_load_n(cell, __ATOMIC_RELAXED), next;      \
        do                                                                            \
            next = (Cell)updated(in, extend(old, in->type), operand, second);         \
        while (!__atomic_compare_exchange_n(cell, &old, next, true, __ATOMIC_SEQ_CST, \
                                            __ATOMIC_RELAXED));                       \
        *has_changed |= next != old;                                                  \
        return old;                                                                   \
    }

// Returns the old value.
static uint64_t update(const Instruction *in, void *bytes, uint64_t operand, uint64_t second,
                       bool *has_changed) {
    if (type_bits(in) == 16)
        UPDATE(uint16_t)
    if (type_bits(in) == 32)
        UPDATE(uint32_t)
    UPDATE(uint64_t)
}

static bool returns_old_value(const Instruction *in) {
    return in->operands[0].written;
}

HANDLER(atomic) {
    const Operand *address = &in->operands[returns_old_value(in) ? in->number : 0];
    uint8_t *bytes[WARP_LANES];
    uint32_t size = (uint32_t)type_bits(in) / 8;
    bool has_changed = false;
    sim_access(warp, address, size * in->number, ACCESS_UPDATE, lanes, bytes);
    sim_write_flag(warp, lanes);
    if (returns_old_value(in))
        sim_read_flag(warp, lanes);
    EACH_BIT (lane, lanes) {
        for (size_t i = 0; i < in->number; i++) {
            uint64_t old = update(in, bytes[lane] + i * size,
                                  extend(read_lane(warp, &address[1 + i], lane), in->type),
                                  read_lane(warp, &address[2], lane), &has_changed);
            if (returns_old_value(in))
                write_lane(warp, &in->operands[i], lane, old);
        }
    }
    warp->cluster->events += has_changed;
    if (!has_changed) { // it may be spinning on a lock
        warp->cluster->is_busy = true;
        give_way(warp, lanes);
    }
}

static bool takes_type(Operation operation, const Instruction *in) {
    switch (sim_types[in->type].kind) {
    case KIND_FLOAT: return operation == ADD;
    case KIND_BITS: return operation >= AND;
    default: return operation <= (in->type == TYPE_U32 ? DEC : MAX);
    }
}

static const char *check_atomic(Instruction *in) {
    if (!takes_type(in->variant, in) || (in->variant == EXCHANGE && !returns_old_value(in)))
        return "the operation does not exist for this type";
    if (type_bits(in) * in->number > 128)
        return "an access can have at most 128 bits";
    return check_cache_policy(in, 2 + returns_old_value(in));
}

static const char *choose_swap(Instruction *in) {
    in->variant = SWAP_IF_EQUAL;
    return NULL;
}

#define ORDER " ?relaxed|acquire|release|acq_rel ?" SCOPES " ?L2::cache_hint "
#define SPACES "?global|shared|shared::cluster "
#define SCALARS ORDER SPACES OPERATIONS " b32|b64|u32|u64|s32|s64|f32|f64"
#define VECTORS ORDER "?global add v2|v4 f32"
#define HALVES ORDER SPACES "add noftz ?v2|v4|v8 " HALF_TYPES
#define ATOMIC(pattern, signature) ROW(pattern, signature, atomic, .prepare = check_atomic)

const Definition sim_atomic_instructions[] = {
    ROW("atom" ORDER SPACES "cas " BIT_TYPES, "dmaa", atomic, .prepare = choose_swap),
    ATOMIC("atom" SCALARS, "DmA?q"),
    ATOMIC("atom" VECTORS, "DmA?q"),
    ATOMIC("atom" HALVES, "DmA?q"),
    ATOMIC("red" SCALARS, "mA?q"),
    ATOMIC("red" VECTORS, "mA?q"),
    ATOMIC("red" HALVES, "mA?q"),
    END_OF_TABLE,
};
