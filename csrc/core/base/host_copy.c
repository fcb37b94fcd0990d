#include "core/base/host_copy.h"

#include <string.h>

#include "core/base/os.h"

// Below this, waking the workers takes longer than they save.
#define PARALLEL_BYTES (2 * KC_MIB)
// One huge page: threads that fault in the same page would wait for each other.
#define LARGEST_PIECE (2 * KC_MIB)
#define SMALLEST_PIECE (256 * KC_KIB)
// Memory bandwidth stops growing at about this many copying threads.
#define MAX_THREADS 8

typedef struct {
    char *destination;
    const char *source;
    size_t size, piece;
    atomic_size_t next;
    atomic_uint helpers;
} copy_job;

static struct {
    kc_mutex owner; // held by the one caller whose job the workers serve
    kc_mutex lock;
    kc_condition posted;
    copy_job *job;
    uint64_t serial;
    unsigned threads; // counting the caller; 0 before the workers start
} crew = {.owner = KC_MUTEX_INIT, .lock = KC_MUTEX_INIT, .posted = KC_CONDITION_INIT};

static void copy_pieces(copy_job *job) {
    // Pieces are cut at aligned destination addresses, so the first is short by `skew`.
    size_t skew = (uintptr_t)job->destination % job->piece;
    for (size_t at; (at = atomic_fetch_add(&job->next, job->piece)) < job->size + skew;) {
        size_t start = at ? at - skew : 0, end = kc_min(at + job->piece - skew, job->size);
        memcpy(job->destination + start, job->source + start, end - start);
    }
}

static void *work(void *unused) {
    for (uint64_t served = 0;;) {
        kc_lock(&crew.lock);
        while (!crew.job || crew.serial == served)
            kc_condition_wait(&crew.posted, &crew.lock);
        copy_job *job = crew.job;
        served = crew.serial;
        atomic_fetch_add(&job->helpers, 1);
        kc_unlock(&crew.lock);
        copy_pieces(job);
        atomic_fetch_sub(&job->helpers, 1);
    }
    return unused;
}

static void post(copy_job *job) {
    kc_lock(&crew.lock);
    crew.job = job;
    crew.serial++;
    kc_unlock(&crew.lock);
    if (job)
        kc_condition_wake_all(&crew.posted);
}

void kc_host_copy(void *destination, const void *source, size_t size) {
    if (size < PARALLEL_BYTES || kc_forked() || !kc_try_lock(&crew.owner)) {
        if (size)
            memcpy(destination, source, size);
        return;
    }
    if (!crew.threads) {
        uint64_t wanted = kc_min(kc_processor_count(), MAX_THREADS);
        for (crew.threads = 1; crew.threads < wanted && kc_thread_start(work, NULL);)
            crew.threads++;
    }
    copy_job job = {.destination = destination, .source = source, .size = size};
    for (job.piece = LARGEST_PIECE; job.piece > SMALLEST_PIECE && size / job.piece < crew.threads;)
        job.piece /= 2;
    post(&job);
    copy_pieces(&job);
    post(NULL);
    while (atomic_load(&job.helpers))
        kc_yield();
    kc_unlock(&crew.owner);
}
