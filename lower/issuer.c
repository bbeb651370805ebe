// Where one thread issues the products for everyone, gives that job to a role of its own. It takes
// over the rings from the consumers. They signal it when an accumulator and its operands are ready,
// and it commits to them when a product that they wait for is done.
//
// Each such place in the program has barriers of its own. The two kinds alternate, so neither side
// can get a whole phase ahead.
#include "lower/analysis.h"
#include "lower/passes.h"
#include "lower/rewrite.h"

static int new_handoff(Function *function, bool from_consumers) {
    VEC_PUSH(&function->context->arena, function->handoffs, from_consumers);
    return function->handoffs.count - 1;
}

// Straight after the last product that the wait is for, or the loop that holds it.
static void add_commit(Function *function, Op *wait) {
    Op *issue = wait->previous;
    for (int younger = wait->as.pending;
         issue->kind != OP_FOR && (issue->kind != OP_MMA_ISSUE || younger--);)
        issue = issue->previous;
    Builder builder = builder_after(function->context, issue);
    wait->kind = OP_AWAIT;
    wait->as.handoff = new_handoff(function, false);
    build_op(&builder, OP_COMMIT, NULL, 0)->as = wait->as;
}

// `is_ready` says that the consumers have done nothing since they last signalled.
static void add_handoffs(Function *function, Block *block, bool is_ready) {
    EACH_OP (op, block) {
        bool issues =
            op->kind == OP_MMA_ISSUE || (op->kind == OP_FOR && op->as.loop.keeps_in_flight);
        if (issues && !is_ready) {
            Builder builder = builder_before(function->context, op);
            build_op(&builder, OP_SIGNAL, NULL, 0)->as.handoff = new_handoff(function, true);
        }
        for (int i = 0; !issues && i < 2 && op->regions[i]; i++)
            add_handoffs(function, op->regions[i], false);
        is_ready = issues || (is_ready && (is_issuers_alone(op) || kind_has(op->kind, PURE)));
        if (op->kind == OP_MMA_WAIT)
            add_commit(function, op);
    }
}

static bool is_team_branch(const Function *function, const Op *op) {
    return function->schedule->teams > 1 && op->kind == OP_IF &&
           op->parent->owner->kind == OP_FOR && op->parent->owner->as.loop.is_work;
}

// The issuer counts as the first team, so the items that it would wait are the team that it serves.
static bool keep_issuing(Rewriter *rewriter, const Op *op) {
    if (op->kind == OP_TEAM) {
        set_image(rewriter, result(op), build_int(&rewriter->builder, TYPE_I32, 0));
    } else if (is_team_branch(rewriter->function, op)) {
        Value *team = image_of(rewriter, carried_argument(op->parent->owner, 0));
        build_op(&rewriter->builder, OP_SERVE, &team, 1);
        rewrite_ops(rewriter, op->regions[0]);
    } else if (op->kind == OP_SIGNAL) {
        copy_op(rewriter, op)->kind = OP_AWAIT;
    } else {
        return !is_issuers_alone(op) && drop_effect(rewriter, op);
    }
    return true;
}

static void remove_issuing(Block *block) {
    EACH_OP (op, block) {
        if (is_issuers_alone(op))
            remove_op(op);
        for (int i = 0; i < 2 && op->regions[i]; i++)
            remove_issuing(op->regions[i]);
    }
}

void split_issuer(Function *function) {
    if (!function->issuer)
        return;
    Context *context = function->context;
    Op *consumers = function->body->last;
    add_handoffs(function, consumers->regions[0], false);
    Builder builder = builder_before(context, consumers);
    Op *role = build_op(&builder, OP_ROLE, NULL, 0);
    role->as.role = function->issuer;
    role->regions[0] = new_block(context, role);
    Rewriter rewriter = {
        function, builder_inside(&builder, role->regions[0]), keep_issuing, NULL, {0}};
    EACH_OP (op, function->body)
        if (op->kind == OP_TEAM)
            rewrite_op(&rewriter, op);
    rewrite_ops(&rewriter, consumers->regions[0]);
    build_yield(&rewriter.builder, NULL, 0);
    remove_issuing(consumers->regions[0]);
    remove_dead_code(context, function->body);
}
