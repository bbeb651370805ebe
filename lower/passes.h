// The passes, in the order that lower.c runs them. Each one's file opens with its purpose.
#ifndef TILEC_LOWER_PASSES_H
#define TILEC_LOWER_PASSES_H

#include "lower/function.h"

// Returns whether the parallel has any effect.
bool outline_parallel(Function *function, const Kernel *kernel, const Op *parallel);
void classify_axes(Function *function);
// `overwritten` says by tensor index which ones earlier parallels stored to.
void merge_aliases(Function *function, const Kernel *kernel, const bool *overwritten);

void apply_tiling(Function *function);
void insert_masks(Function *function);
void defer_row_sums(Function *function);
void simplify(Function *function);
void select_mmas(Function *function);
void form_channels(Function *function);
void overlap_mmas(Function *function);
void split_roles(Function *function);
void peel_masked_iterations(Function *function);
void reduce_strength(Function *function);
void assign_layouts(Function *function);
void select_tma_stores(Function *function);
void place_waits(Function *function);
void allocate_registers(Function *function);
void allocate_shared_memory(Function *function);
void synchronize(Function *function);

void emit_threads(Function *function, Launch *launch);

#endif
