// Asynchronous operations that another thread can wait for. Each takes effect as late as it may:
// when its issuer waits for it, or when no warp can go on without it.
#ifndef TILEC_SIM_EXEC_TRANSFER_H
#define TILEC_SIM_EXEC_TRANSFER_H

#include "sim/exec/phases.h"
#include "sim/tensor_map.h"

typedef enum TransferKind {
    TRANSFER_LOAD,         // TMA, into one block
    TRANSFER_STORE,        // TMA, still to read shared memory
    TRANSFER_STAGED_STORE, // TMA, still to write global memory
    TRANSFER_COPY_ARRIVAL, // cp.async.mbarrier.arrive
    TRANSFER_COMMIT,       // tcgen05.commit, to one block
} TransferKind;

struct Transfer {
    Transfer *next;
    TransferKind kind;
    void (*finish)(Transfer *transfer);
    Warp *warp;
    const Instruction *in;
    uint32_t lanes;
    uint32_t group;       // a store's bulk group; how many cp.asyncs precede an arrival
    Time sequence;        // of a store, among its warp's
    Clock issued;         // what its issuer had done; kept when the transfer is reused
    SharedPlace data;     // only the block, for an arrival
    SharedPlace mbarrier; // in no block, for a store
    TensorMap map;
    int32_t corner[MAX_TENSOR_RANK];
    uint8_t *staging; // kept when the transfer is reused
    uint32_t staging_size;
};

// Appends a transfer that the warp's current instruction issues.
Transfer *sim_add_transfer(Warp *warp, uint32_t lanes, TransferKind kind,
                           void (*finish)(Transfer *));
// Signals the transfer's mbarrier, to which it passes on `issued`.
void sim_signal_transfer(Transfer *transfer, int64_t arrivals, int64_t bytes);
// Finishes and unlinks `*link`.
void sim_finish_transfer(Cluster *cluster, Transfer **link);
// Finishes the oldest that signals an mbarrier which is being waited for, else the oldest that
// signals any; a thread's commits keep their order. Returns false if there is none.
bool sim_finish_needed_transfer(Cluster *cluster);
// Faults if a transfer still needs the shared memory of the block that `warp` was the last to
// leave.
void sim_settle_transfers(Warp *warp);

#endif
