// Deals the work items in turn to two teams of consumers. While one team's products run, the other
// finishes its last item, so the tensor core never waits for an epilogue. A team steps over the
// slots of the other's items, and starts its own only when the other has taken its last.
#include "lower/analysis.h"
#include "lower/passes.h"
#include "lower/rewrite.h"

static bool skip_slots(Rewriter *rewriter, const Op *op) {
    if (op->kind == OP_ACQUIRE)
        build_op(&rewriter->builder, OP_SKIP, NULL, 0)->as = op->as;
    return drop_effect(rewriter, op);
}

static const Op *last_product(const Block *body) {
    EACH_OP_REVERSE (op, body)
        if (op->kind == OP_MMA || op_contains(op, OP_MMA))
            return op;
    return body->last;
}

static void build_own_item(Rewriter rewriter, const Block *body, Block *region) {
    const Op *last = last_product(body);
    rewriter.builder = builder_inside(&rewriter.builder, region);
    EACH_OP (op, body) {
        if (op->kind != OP_YIELD)
            rewrite_op(&rewriter, op);
        if (op == last && !rewriter.function->issuer)
            build_op(&rewriter.builder, OP_PASS_TURN, NULL, 0);
    }
    build_yield(&rewriter.builder, NULL, 0);
}

static void build_other_item(Rewriter rewriter, const Block *body, Block *region) {
    rewriter.builder = builder_inside(&rewriter.builder, region);
    rewriter.hook = skip_slots;
    if (!rewriter.function->issuer) { // or else it alone follows the rings, and orders the teams
        rewrite_ops(&rewriter, body);
        build_op(&rewriter.builder, OP_TAKE_TURN, NULL, 0);
    }
    build_yield(&rewriter.builder, NULL, 0);
}

static bool alternate_items(Rewriter *rewriter, const Op *work) {
    if (work->kind != OP_FOR || !work->as.loop.is_work ||
        work->parent->owner->as.role->job != JOB_COMPUTE)
        return false;
    Builder *builder = &rewriter->builder, outer = *builder;
    Value *team = build_pure(builder, OP_TEAM, scalar_type(TYPE_I32), NULL, 0, NULL);
    Op *loop = build_for(builder, operand_image(rewriter, work, LOOP_START),
                         operand_image(rewriter, work, LOOP_END),
                         operand_image(rewriter, work, LOOP_STEP));
    loop->as = work->as;
    Value *waits = add_carried(builder->context, loop, team); // items until this team's next
    set_image(rewriter, loop_position(work), loop_position(loop));
    *builder = builder_inside(builder, loop->regions[0]);
    Op *branch = build_if(builder, build_with_int(builder, OP_EQ, waits, 0));
    build_own_item(*rewriter, work->regions[0], branch->regions[0]);
    build_other_item(*rewriter, work->regions[0], branch->regions[1]);
    waits = build_with_int(builder, OP_XOR, waits, 1);
    build_yield(builder, &waits, 1);
    *builder = outer;
    return true;
}

void form_teams(Function *function) {
    if (function->schedule->teams > 1)
        rewrite_function(function, alternate_items, NULL);
}
