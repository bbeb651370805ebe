#include "runtime/guesses.h"

#include "runtime/kernel.h"

#include <math.h>
#include <stdlib.h>

enum {
    STAND_IN_EXTENT = 64, // whole rows of any type, and strides that stay small at any rank
    STAND_IN_ADDRESS_BITS = 52,
    MOST_ELEMENTS = 400000, // of invented tensors, if it can be helped
    DRAWS_IN_A_ROUND = 256,
    ROUNDS = 12,
};

typedef struct Guess {
    int symbol;
    bool is_tiled; // tiles run along it; other extents count batches, heads and the like
    bool is_last;  // it is the length of some tensor's rows
} Guess;

// A copy of an interface in which each open symbol has a value to be guessed.
typedef struct Guessing {
    Interface interface;
    Arguments arguments;
    VEC(Guess) guesses;
    Bound *bound;
} Guessing;

static bool is_open(const Interface *interface, Arguments arguments, int index) {
    const PlanSymbol *symbol = &interface->symbols.items[index];
    VEC_EACH (tensor, interface->tensors)
        for (int d = 0; given_tensor(arguments, tensor->argument) && d < tensor->rank; d++)
            if (tensor->dimensions[d].symbol == index && symbol->argument == NO_ARGUMENT)
                return false;
    return !symbol->has_value && !given_argument(arguments, symbol->argument);
}

static bool mentions(const Formula *formula, int symbol) {
    VEC_EACH (step, *formula)
        if (step->kind == OP_SYMBOL && step->operands[0] == symbol)
            return true;
    return false;
}

static Guess describe_symbol(const Specialized *specialized, int symbol) {
    Guess guess = {.symbol = symbol};
    EACH_NESTED_OP (op, specialized->kernel->body)
        for (int d = 0; is_access(op) && d < op->as.access->tensor->rank; d++) {
            const PlanTensor *tensor =
                &specialized->interface->tensors.items[op->as.access->tensor->index];
            if (!mentions(&tensor->dimensions[d].extent, symbol))
                continue;
            guess.is_tiled |=
                op->as.access->subscripts[d].axis != NO_AXIS || operand(op, d)->type.rank;
            guess.is_last |= d == tensor->rank - 1;
        }
    return guess;
}

static Guessing start_guessing(Arena *arena, const Specialized *specialized, Arguments arguments,
                               Bound *bound) {
    Guessing guessing = {*specialized->interface, arguments, .bound = bound};
    VEC_DETACH(arena, guessing.interface.symbols);
    for (int i = 0; i < guessing.interface.symbols.count; i++)
        if (is_open(specialized->interface, arguments, i)) {
            VEC_PUSH(arena, guessing.guesses, describe_symbol(specialized, i));
            guessing.interface.symbols.items[i].has_value = true;
        }
    return guessing;
}

static PlanSymbol *symbol_of(const Guessing *guessing, const Guess *guess) {
    return &guessing->interface.symbols.items[guess->symbol];
}

static void bind_guesses(Attempt *attempt, void *data) {
    const Guessing *guessing = data;
    bind_interface(attempt, &guessing->interface, guessing->arguments, 0, guessing->bound);
}

// A requirement is held against the caller only if it is about nothing guessed.
static void drop_guessed_requirements(Arena *arena, Guessing *guessing) {
    VEC_DETACH(arena, guessing->interface.requirements);
    int kept = 0;
    VEC_EACH (requirement, guessing->interface.requirements) {
        bool is_guessed = false;
        VEC_EACH (guess, guessing->guesses)
            is_guessed |= mentions(&requirement->holds, guess->symbol);
        if (!is_guessed)
            guessing->interface.requirements.items[kept++] = *requirement;
    }
    guessing->interface.requirements.count = kept;
}

bool sketch_problem(Attempt *attempt, const Selection *selection, const Specialized *specialized,
                    Arguments arguments, Bound *bound, Problem *problem) {
    Guessing guessing = start_guessing(&attempt->context.arena, specialized, arguments, bound);
    VEC_EACH (guess, guessing.guesses)
        symbol_of(&guessing, guess)->value = scalar_convert((Scalar){STAND_IN_EXTENT}, TYPE_I64,
                                                            symbol_of(&guessing, guess)->element);
    drop_guessed_requirements(&attempt->context.arena, &guessing);
    bind_guesses(attempt, &guessing);
    for (int i = 0; i < guessing.interface.tensors.count; i++)
        if (!bound->tensors[i].data)
            bound->tensors[i].data = (void *)((uintptr_t)(i + 1) << STAND_IN_ADDRESS_BITS);
    pose_problem(attempt, selection, specialized, bound, problem);
    bool knows_extents = true;
    VEC_EACH (guess, guessing.guesses)
        if (symbol_of(&guessing, guess)->argument == NO_ARGUMENT) {
            problem->samples[guess->symbol] = TYPICAL_EXTENT;
            knows_extents = false;
        }
    return knows_extents;
}

typedef struct Invention {
    const Selection *selection;
    tilec_argument *arguments;
    tilec_shapes shapes;
    unsigned seed;
    unsigned short random[3];
    bool is_cramped; // too many extents are tiled for all of them to be long
} Invention;

#define DRAW(job, ...) \
    (const int[]){__VA_ARGS__}[nrand48((job)->random) % COUNT_OF(((const int[]){__VA_ARGS__}))]

static int64_t draw_extent(Invention *job, const Guess *guess) {
    if (job->shapes == TILEC_TINY)
        return DRAW(job, 1, 1, 2, 3);
    if (!guess->is_tiled)
        return DRAW(job, 2, 3, 4, 6);
    bool is_odd = job->shapes == TILEC_ODD || !guess->is_last;
    int extent = job->is_cramped ? DRAW(job, 8, 24, 72, 136) : DRAW(job, 136, 200, 264, 328);
    return extent + (is_odd ? 3 : 0);
}

// After the first round, some values are of the kinds that requirements ask for.
static Scalar draw_value(Invention *job, const PlanSymbol *symbol, const Guess *guess, int round) {
    if (element_is_float(symbol->element))
        return (Scalar){.real = round ? DRAW(job, -4, 0, 1, 4, 8) / 4.0 : 0.25};
    bool is_extent = symbol->argument == NO_ARGUMENT || guess->is_tiled;
    int64_t value = is_extent ? draw_extent(job, guess) : DRAW(job, 2, 5, 37);
    if (round && DRAW(job, false, true))
        value = (int64_t)DRAW(job, 1, 1, 1, 3, 5) << DRAW(job, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10);
    return scalar_convert((Scalar){symbol->element == TYPE_BOOL ? value % 2 : value}, TYPE_I64,
                          symbol->element);
}

static PlanSymbol *find_emptied(Attempt *attempt, const Invention *job, const Guessing *guessing) {
    unsigned extents = 0;
    VEC_EACH (guess, guessing->guesses)
        if (symbol_of(guessing, guess)->argument == NO_ARGUMENT && extents++ == job->seed)
            return symbol_of(guessing, guess);
    REFUSE(attempt, NOWHERE, "the kernel has only %u extents to choose", extents);
}

// Counts the tensors that were to be invented.
static double count_elements(const Guessing *guessing) {
    double total = 0;
    for (int i = 0; i < guessing->interface.tensors.count; i++) {
        double count =
            !given_tensor(guessing->arguments, guessing->interface.tensors.items[i].argument);
        for (int d = 0; d < guessing->bound->tensors[i].rank; d++)
            count *= (double)guessing->bound->tensors[i].extents[d];
        total += count;
    }
    return total;
}

// Gives the number of elements, or infinity if the kernel refuses this draw.
static double try_draw(Invention *job, Guessing *guessing, const PlanSymbol *emptied, int round) {
    VEC_EACH (guess, guessing->guesses) {
        PlanSymbol *symbol = symbol_of(guessing, guess);
        symbol->value = symbol == emptied ? (Scalar){0} : draw_value(job, symbol, guess, round);
    }
    return attempt_once(bind_guesses, guessing, NULL) ? INFINITY : count_elements(guessing);
}

// Takes the first draw that is accepted and small, else the smallest of the first round that has
// any accepted, else the last.
static void search_values(Attempt *attempt, Invention *job, Guessing *guessing) {
    PlanSymbol *emptied = job->shapes == TILEC_EMPTY ? find_emptied(attempt, job, guessing) : NULL;
    double fewest = INFINITY;
    for (int round = 0; guessing->guesses.count && round < ROUNDS && isinf(fewest); round++) {
        Invention best = *job;
        for (int draw = 0; draw < DRAWS_IN_A_ROUND && fewest > MOST_ELEMENTS; draw++) {
            job->is_cramped |=
                draw == DRAWS_IN_A_ROUND / 2 && isfinite(fewest) && fewest > 4.0 * MOST_ELEMENTS;
            Invention before = *job;
            double elements = try_draw(job, guessing, emptied, round);
            best = elements < fewest ? before : best;
            fewest = fmin(fewest, elements);
        }
        try_draw(&best, guessing, emptied, round);
    }
}

static tilec_argument scalar_as_argument(const PlanSymbol *symbol) {
    if (element_is_float(symbol->element))
        return (tilec_argument){TILEC_REAL, .real = symbol->value.real};
    return (tilec_argument){TILEC_SIGNED, .signed_integer = symbol->value.integer};
}

static void invent(Attempt *attempt, void *data) {
    Invention *job = data;
    Arguments arguments = {job->arguments, job->selection->parameters.count};
    Specialized specialized = build_selected(attempt, job->selection, arguments);
    Bound bound;
    Guessing guessing = start_guessing(&attempt->context.arena, &specialized, arguments, &bound);
    search_values(attempt, job, &guessing);
    bind_guesses(attempt, &guessing);
    export_tensors(specialized.interface, &bound, job->arguments);
    VEC_EACH (guess, guessing.guesses) {
        const PlanSymbol *symbol = symbol_of(&guessing, guess);
        if (symbol->argument != NO_ARGUMENT)
            job->arguments[symbol->argument] = scalar_as_argument(symbol);
    }
}

tilec_status tilec_invent(const tilec_kernel *kernel, tilec_argument *arguments,
                          tilec_shapes shapes, unsigned seed, tilec_error *error) {
    Invention job = {&kernel->selection,
                     arguments,
                     shapes,
                     seed,
                     {(unsigned short)shapes, (unsigned short)seed, (unsigned short)(seed >> 16)},
                     .is_cramped = false};
    return attempt_once(invent, &job, error);
}
