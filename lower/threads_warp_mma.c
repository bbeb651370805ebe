// Products by mma.sync. Each warp multiplies its own rows, and fetches operands with ldmatrix.
#include "lower/buffers.h"
#include "lower/distribute.h"
#include "lower/threads.h"

enum { STEP_COLUMNS = 8, FETCHED_COLUMNS = 16 };

#define BOTH_SIGNS INT64_C(0x80008000) // of two 16-bit floats

// The part of an address that differs between lanes, for an operand of the current product and a
// step within a panel. The key packs both, so that products which share a buffer share this too.
static Value *lane_offset(Emitter *emitter, int key) {
    const Mma *mma = emitter->issue->as.mma;
    int side = key % 2, steps[2] = {0};
    const MmaOperand *matrix = side ? &mma->b : &mma->a;
    int across = !matrix->depth_axis;
    Value *firsts[] = {i32(emitter, 0), i32(emitter, 0)};
    steps[matrix->buffer->inner_axis] = key / 4 % WIDEST_SWIZZLE;
    if (!side) {
        AxisLayout by_warps =
            counted_by_warps(&mma->accumulator->layout->axes[mma->accumulator->row_axis]);
        firsts[across] = thread_offset(emitter, &by_warps, emitter->warp);
    }
    return held_in_lane(emitter, matrix_row_address(emitter, matrix->buffer, i32(emitter, 0),
                                                    firsts, steps, side ? !across : across));
}

// Fetches the 16 by 16 block at `step`, as a left operand or as two right ones.
static void fetch(Emitter *emitter, const Op *issue, int side, MmaStep step, Value **words) {
    const MmaOperand *matrix = side ? &issue->as.mma->b : &issue->as.mma->a;
    const Buffer *buffer = matrix->buffer;
    int across = !matrix->depth_axis, steps[2];
    steps[across] = side ? step.column : step.block * emitter->function->unit->rows;
    steps[!across] = step.depth;
    int within = steps[buffer->inner_axis] % panel_width(buffer);
    steps[buffer->inner_axis] -= within;
    emitter->issue = issue;
    Value *lanes = role_invariant(emitter, lane_offset,
                                  ((buffer->id * WIDEST_SWIZZLE + within) * 2 + across) * 2 + side);
    Value *base = apply(emitter, OP_ADD, lanes,
                        slot_address(emitter, buffer, scalar_of(emitter, operand(issue, side))));
    Value *address = element_address(emitter, buffer, base,
                                     (Value *[]){i32(emitter, 0), i32(emitter, 0)}, steps);
    const char *place = address_text(emitter, &address, FRAGMENT_WORDS);
    Op *load =
        PTX(emitter,
            format(emitter, "ldmatrix.sync.aligned.m8n8.x4%s.shared.b16 {$0, $1, $2, $3}, %s;",
                   matrix->buffer->inner_axis == across ? ".trans" : "", place),
            address);
    for (int i = 0; i < FRAGMENT_WORDS; i++)
        words[i] = instruction_result(emitter, load, TYPE_I32);
}

// `words` holds the left operand, then the two right ones.
static void multiply(Emitter *emitter, const Mma *mma, MmaStep step, Value *const *words) {
    const char *type = element_name(mma->element);
    Text text = {.arena = &emitter->builder.context->arena};
    for (int word = FRAGMENT_WORDS; word < 2 * FRAGMENT_WORDS;
         word += 2, step.column += STEP_COLUMNS) {
        text_printf(&text, "%smma.sync.aligned.m16n8k16.row.col.f32.%s.%s.f32 ",
                    text.length ? "\n\t" : "", type, type);
        print_accumulator_part(emitter, &text, mma->accumulator, step);
        text_printf(&text, ", {$0, $1, $2, $3}, {$%d, $%d}, ", word, word + 1);
        if (mma->accumulates || step.depth)
            print_accumulator_part(emitter, &text, mma->accumulator, step);
        else
            text_printf(&text, "{0f00000000, 0f00000000, 0f00000000, 0f00000000}");
        text_printf(&text, ";");
    }
    instruction(emitter, text_string(&text), words, 2 * FRAGMENT_WORDS);
}

void issue_warp_mma(Emitter *emitter, const Op *issue) {
    const Mma *mma = issue->as.mma;
    int blocks = accumulator_blocks(emitter, mma->accumulator);
    Value *(*words)[2 * FRAGMENT_WORDS] =
        arena_alloc(&emitter->builder.context->arena, (size_t)blocks, sizeof *words);
    MmaStep step = {.columns = STEP_COLUMNS};
    for (; step.depth < product_depth(mma); step.depth += emitter->function->unit->depth) {
        for (step.block = 0; step.block < blocks; step.block++) {
            if (mma->a.buffer)
                fetch(emitter, issue, 0, step, words[step.block]);
            else
                fragment_words(emitter, operand(issue, 0), step, words[step.block]);
            for (int i = 0; mma->negated && i < FRAGMENT_WORDS; i++)
                words[step.block][i] = apply_int(emitter, OP_XOR, words[step.block][i], BOTH_SIGNS);
        }
        for (step.column = 0; step.column < accumulator_columns(mma->accumulator);
             step.column += FETCHED_COLUMNS) {
            Value *right[FRAGMENT_WORDS];
            fetch(emitter, issue, 1, step, right);
            for (step.block = 0; step.block < blocks; step.block++) {
                memcpy(words[step.block] + FRAGMENT_WORDS, right, sizeof right);
                multiply(emitter, mma, step, words[step.block]);
            }
        }
    }
}
