// Chooses among schedules. Nothing here changes the IR, which is still at the tile level.
#ifndef TILEC_LOWER_PLAN_H
#define TILEC_LOWER_PLAN_H

#include "lower/function.h"

enum { LONGEST_SPAN = 1 << 16 };

// What the hints fix; the rest is UNSET.
typedef struct Pins {
    int warps, stages, cluster, registers, persistent, overlap, swap, teams, direct, split, repack,
        warp_mma;
    int *lengths; // of each axis class
} Pins;

// Later hints win.
Pins read_hints(const Function *function, const HintList *overrides);
// Checks every hint's name, and reads those that are about no one span.
Pins read_kernel_hints(Context *context, const Kernel *kernel, const HintList *overrides);

// Best first. `samples` holds a typical value for each symbol, or UNSET.
ScheduleList rank_schedules(Function *function, const Pins *pins, const int64_t *samples);

// Sets the length and stored size of each axis class.
void apply_sizes(Function *function, const Schedule *schedule);
unsigned uses_under(const Schedule *schedule, const AxisClass *class);

typedef struct Estimator Estimator;
Estimator *new_estimator(const Function *function, const int64_t *samples);
// These take the sizes from the axis classes.
double estimate_cycles(Estimator *estimator, const Schedule *schedule);
// How much longer the last block along a range works than the first, as a ratio.
double estimate_growth(Estimator *estimator, const Schedule *schedule, int range);
// The ranges, as bits, along which an operation's operands or control vary.
unsigned ranges_behind(const Estimator *estimator, const Op *op, bool control_only);

#endif
