// The passes, in the order that they run. Each one's file opens with its purpose.
#ifndef TILEC_LOWER_PASSES_H
#define TILEC_LOWER_PASSES_H

#include "lower/steps.h"

// Returns whether the parallel has any effect.
bool outline_parallel(Function *function, const Steps *steps, const Op *parallel);
void cut_long_depths(Function *function);
void classify_axes(Function *function);
// `overwritten` says by tensor index which ones earlier parallels stored to.
void merge_aliases(Function *function, const Steps *steps, const bool *overwritten);

void apply_tiling(Function *function);
void insert_masks(Function *function);
void defer_row_sums(Function *function);
void simplify(Function *function);
void select_mmas(Function *function);
void form_channels(Function *function);
void overlap_mmas(Function *function);
void split_roles(Function *function);
void form_teams(Function *function);
void peel_masked_iterations(Function *function);
void branch_around_masks(Function *function);
void reduce_strength(Function *function);
void assign_layouts(Function *function);
void select_tma_stores(Function *function);
void assign_accumulators(Function *function);
void place_waits(Function *function);
void allocate_registers(Function *function);
void allocate_tensor_memory(Function *function);
void allocate_shared_memory(Function *function);
void synchronize(Function *function);
void split_issuer(Function *function);

void emit_threads(Function *function, Launch *launch);

// passes.c
// Traces and verifies what a pass made.
void finish_pass(const Function *function, const Block *body, Level level, const char *name);
// Runs the passes from tiling to issuer on a copy, which has a `misfit` if they gave up.
Function try_schedule(Function function, const Schedule *schedule, Concession concession);
Function apply_best_schedule(const Function *function, const ScheduleList *schedules);

#endif
