#include "core/submit/transfer.h"

#include "core/submit/batch.h"
#include "core/submit/device.h"
#include "core/base/host_copy.h"
#include "core/submit/replay.h"

// Large enough to hide a submit and a wake of the copying threads, small enough to overlap early.
#define LARGEST_CHUNK (16 * KC_MIB)
#define CHUNKS_WANTED 8
// Writing this much across the bus takes about as long as a copy command.
#define DIRECT_UPLOAD_BYTES (64 * KC_KIB)
// Takes well under a slice on any machine.
#define DIRECT_STEP (64 * KC_MIB)

kc_memory_request kc_upload_target(const kc_device *device, uint64_t size) {
    const kc_blocks *blocks = &device->blocks;
    bool direct = size <= DIRECT_UPLOAD_BYTES && (blocks->unified || blocks->writable);
    return (kc_memory_request){.pool =
                                   direct && blocks->writable ? KC_POOL_WRITABLE : KC_POOL_DEVICE,
                               .size = size,
                               .device_only = !direct};
}

static bool host_reaches(const kc_transfer *transfer) {
    const kc_memory *memory = transfer->memory;
    const kc_block *block = memory->range.block;
    bool is_own = kc_device_of(memory)->blocks.unified;
    // The host is slow to write much across a bus, and to read what it does not cache.
    bool is_quick = transfer->upload ? is_own || transfer->size <= DIRECT_UPLOAD_BYTES
                                     : is_own && block->cached;
    return memory->host && (is_quick || block->pool == KC_POOL_HOST);
}

static uint64_t chunk_size(const kc_transfer *transfer) {
    uint64_t affordable = kc_device_of(transfer->memory)->blocks.limit / 16 / KC_STAGING_SLOTS;
    uint64_t wanted = kc_min(transfer->size / CHUNKS_WANTED, kc_min(LARGEST_CHUNK, affordable));
    return kc_align(kc_max(wanted, KC_SMALL_TRANSFER), KC_ALIGNMENT);
}

static kc_progress wait_until(kc_transfer *transfer, const kc_moment *moment) {
    kc_progress progress = kc_device_wait(kc_device_of(transfer->memory), moment, KC_WAIT_SLICE,
                                          !transfer->has_waited);
    transfer->has_waited = progress == KC_PENDING;
    return progress;
}

static kc_progress wait_for_staging(kc_transfer *transfer, kc_memory *staging) {
    kc_moment moment = {0};
    return kc_host_access(staging, transfer->upload, &moment) ? wait_until(transfer, &moment)
                                                              : KC_FAILED;
}

// The turn is fixed once, or a thread that keeps using the memory would hold this one up for ever.
static kc_progress wait_for_turn(kc_transfer *transfer, bool may_wait) {
    if (!transfer->knows_turn &&
        !kc_host_access(transfer->memory, transfer->upload, &transfer->turn))
        return KC_FAILED;
    transfer->knows_turn = true;
    if (may_wait)
        return wait_until(transfer, &transfer->turn);
    return kc_device_passed(kc_device_of(transfer->memory), &transfer->turn) ? KC_DONE : KC_PENDING;
}

static void copy_on_host(const kc_transfer *transfer, char *mapped, uint64_t at, uint64_t size) {
    if (transfer->upload)
        kc_host_copy(mapped, transfer->host + at, size);
    else
        kc_host_copy(transfer->host + at, mapped, size);
}

static void copy_directly(kc_transfer *transfer) {
    kc_memory *memory = transfer->memory;
    kc_device *device = kc_device_of(memory);
    uint64_t at = transfer->finished, size = kc_min(transfer->size - at, DIRECT_STEP);
    copy_on_host(transfer, memory->host + transfer->offset + at, at, size);
    transfer->issued = transfer->finished += size;
    if (memory->range.block->pool == KC_POOL_HOST)
        return;
    kc_lock(&device->lock);
    *(transfer->upload ? &device->tally.bytes_uploaded : &device->tally.bytes_downloaded) += size;
    kc_unlock(&device->lock);
}

static bool issue(const kc_transfer *transfer, kc_memory *staging, uint64_t size) {
    kc_device *device = kc_device_of(staging);
    uint64_t offset = transfer->offset + transfer->issued;
    kc_access accesses[2];
    kc_command copy = transfer->upload
                          ? kc_copy_command(accesses, staging, 0, transfer->memory, offset, size)
                          : kc_copy_command(accesses, transfer->memory, offset, staging, 0, size);
    if (transfer->size <= KC_SMALL_TRANSFER)
        return kc_batch_add(device, &copy);
    kc_recording *recording = kc_replay_create(device, device->transfer);
    bool issued = recording && kc_replay_add(recording, &copy) && kc_replay_submit(recording, NULL);
    kc_replay_release(recording);
    return issued;
}

static bool issue_chunk(kc_transfer *transfer, uint64_t chunk) {
    kc_memory **staging = &transfer->staging[transfer->issued / chunk % KC_STAGING_SLOTS];
    uint64_t size = kc_min(transfer->size - transfer->issued, chunk);
    if (!*staging)
        *staging = kc_memory_create(transfer->memory->memories,
                                    &(kc_memory_request){.pool = KC_POOL_HOST, .size = size});
    kc_progress vacant = *staging ? wait_for_staging(transfer, *staging) : KC_FAILED;
    if (vacant != KC_DONE)
        return vacant != KC_FAILED;
    if (transfer->upload)
        copy_on_host(transfer, (*staging)->host, transfer->issued, size);
    if (!issue(transfer, *staging, size))
        return false;
    transfer->issued += size;
    if (transfer->upload)
        transfer->finished += size;
    return true;
}

static bool collect_chunk(kc_transfer *transfer, uint64_t chunk) {
    kc_memory *staging = transfer->staging[transfer->finished / chunk % KC_STAGING_SLOTS];
    kc_progress arrived = wait_for_staging(transfer, staging);
    if (arrived == KC_DONE) {
        uint64_t size = kc_min(transfer->size - transfer->finished, chunk);
        copy_on_host(transfer, staging->host, transfer->finished, size);
        transfer->finished += size;
    }
    return arrived != KC_FAILED;
}

static bool step(kc_transfer *transfer) {
    kc_memory *memory = transfer->memory;
    if (!kc_memory_available(memory))
        return false;
    if (host_reaches(transfer)) {
        bool may_wait = !transfer->upload || transfer->size > KC_SMALL_TRANSFER;
        kc_progress idle = wait_for_turn(transfer, may_wait);
        if (idle == KC_DONE)
            copy_directly(transfer);
        if (idle != KC_PENDING || may_wait)
            return idle != KC_FAILED;
    }
    uint64_t chunk = chunk_size(transfer);
    bool has_room = transfer->issued - transfer->finished < chunk * KC_STAGING_SLOTS;
    return transfer->issued < transfer->size && has_room ? issue_chunk(transfer, chunk)
                                                         : collect_chunk(transfer, chunk);
}

kc_progress kc_transfer_advance(kc_transfer *transfer) {
    for (uint64_t start = kc_now(); transfer->finished < transfer->size;) {
        if (!step(transfer))
            return KC_FAILED;
        if (transfer->finished < transfer->size && kc_now() - start >= KC_WAIT_SLICE)
            return KC_PENDING;
    }
    return KC_DONE;
}

void kc_transfer_end(kc_transfer *transfer) {
    for (int slot = 0; slot < KC_STAGING_SLOTS; slot++) {
        kc_memory_release(transfer->staging[slot]);
        transfer->staging[slot] = NULL;
    }
}
