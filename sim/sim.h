// A simulated GPU behind the CUDA driver API: it executes PTX text on the CPU.
// Every function here, and every driver function, is thread-safe, and none prints or exits.
//
// Environment, read whenever the device is set up (the first cuInit, and each sim_select_gpu):
//   TILEC_SIM_ARCH   the GPU, unless sim_select_gpu chose one (default sm_90)
//   TILEC_SIM_SMS    the number of SMs (default 132)
// and at each launch:
//   TILEC_SIM_CHECKS off, on (the default) or strict
//   TILEC_SIM_SEED   the order in which warps run (default 0)
//   TILEC_SIM_FORMS  a file, to which the instruction forms that ran are appended
#ifndef TILEC_SIM_SIM_H
#define TILEC_SIM_SIM_H

#include <stdbool.h>

typedef void (*SimFunction)(void);

// Like dlsym on libcuda.so.1: `name` is the exported one, such as "cuMemAlloc_v2".
// Returns NULL for a function that the simulator lacks.
SimFunction sim_lookup(const char *name);

// Chooses the GPU that device 0 is: "sm_90", "sm_100", "sm_103", "sm_120" or "sm_121". A context
// keeps the GPU that it was created on, so release the primary context first. Returns false for any
// other name.
bool sim_select_gpu(const char *arch);

// Why the calling thread's last failed driver call failed: a refusal or a kernel's fault, with
// the PTX line. Empty if none has failed. Valid until another fails on this thread.
const char *sim_last_report(void);

#endif
