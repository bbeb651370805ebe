#include "sim/exec/transfer.h"

#include "sim/isa/mbarrier.h"

Transfer *sim_add_transfer(Warp *warp, uint32_t lanes, TransferKind kind,
                           void (*finish)(Transfer *)) {
    Cluster *cluster = warp->cluster;
    Transfer *transfer = cluster->spare_transfers;
    if (!transfer)
        transfer = ARENA_NEW(&cluster->arena, Transfer);
    cluster->spare_transfers = transfer->next;
    *transfer = (Transfer){.kind = kind,
                           .finish = finish,
                           .warp = warp,
                           .in = warp->at,
                           .lanes = lanes,
                           .issued = transfer->issued,
                           .staging = transfer->staging,
                           .staging_size = transfer->staging_size};
    sim_reset_clock(cluster, &transfer->issued);
    sim_release(warp, lanes, transfer->issued);
    *cluster->transfers_end = transfer;
    cluster->transfers_end = &transfer->next;
    return transfer;
}

void sim_signal_transfer(Transfer *transfer, int64_t arrivals, int64_t bytes) {
    sim_note_async_arrival(transfer->warp, transfer->lanes, transfer->mbarrier, transfer->issued);
    sim_update_mbarrier(transfer->warp, first_lane(transfer->lanes), transfer->mbarrier, arrivals,
                        bytes);
}

void sim_finish_transfer(Cluster *cluster, Transfer **link) {
    Transfer *transfer = *link;
    const Instruction *current = transfer->warp->at;
    transfer->warp->at = transfer->in; // which a fault should name
    transfer->finish(transfer);
    transfer->warp->at = current;
    *link = transfer->next;
    if (!*link)
        cluster->transfers_end = link;
    transfer->next = cluster->spare_transfers;
    cluster->spare_transfers = transfer;
    cluster->events++;
}

static bool is_awaited(const Cluster *cluster, const Transfer *transfer) {
    for (uint32_t i = 0; i < cluster->block_warps; i++) {
        const Warp *warp = &transfer->mbarrier.block->warps[i];
        EACH_BIT (lane, warp->polling)
            if (warp->polled_offsets[lane] == transfer->mbarrier.offset)
                return true;
    }
    return false;
}

static Transfer **oldest_commit_like(Cluster *cluster, const Transfer *commit) {
    Transfer **link = &cluster->transfers;
    while ((*link)->kind != TRANSFER_COMMIT || (*link)->warp != commit->warp ||
           (*link)->lanes != commit->lanes)
        link = &(*link)->next;
    return link;
}

bool sim_finish_needed_transfer(Cluster *cluster) {
    Transfer **chosen = NULL;
    for (Transfer **link = &cluster->transfers; *link; link = &(*link)->next) {
        bool awaited = (*link)->mbarrier.block && is_awaited(cluster, *link);
        if (awaited || (!chosen && (*link)->mbarrier.block))
            chosen = link;
        if (awaited)
            break;
    }
    if (chosen && (*chosen)->kind == TRANSFER_COMMIT)
        chosen = oldest_commit_like(cluster, *chosen);
    if (chosen)
        sim_finish_transfer(cluster, chosen);
    return chosen != NULL;
}

void sim_settle_transfers(Warp *warp) {
    for (Transfer **link = &warp->cluster->transfers; *link;) {
        Transfer *transfer = *link;
        if (transfer->data.block != warp->block && transfer->mbarrier.block != warp->block)
            link = &transfer->next;
        else if (transfer->kind == TRANSFER_LOAD || transfer->kind == TRANSFER_STORE)
            sim_hazard(warp, -1, transfer->in, "the block exits while a TMA %s its shared memory",
                       transfer->kind == TRANSFER_LOAD ? "load still writes" : "store still reads");
        else
            sim_finish_transfer(warp->cluster, link);
    }
}
