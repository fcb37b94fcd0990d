// Every call to the operating system: os.c has Linux's, and os_windows.c has Windows's.
#pragma once

#include <stdio.h>

#include "core/base/base.h"

#ifdef _WIN32
// An SRWLOCK and a CONDITION_VARIABLE, without the macros that windows.h would bring to every file.
typedef struct {
    void *state;
} kc_mutex, kc_condition;
#define KC_MUTEX_INIT {0}
#define KC_CONDITION_INIT {0}
#define KC_ON_WINDOWS true
#else
#include <pthread.h>
typedef pthread_mutex_t kc_mutex;
typedef pthread_cond_t kc_condition;
#define KC_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER
#define KC_CONDITION_INIT PTHREAD_COND_INITIALIZER
#define KC_ON_WINDOWS false
#endif

#define KC_MICROSECOND ((uint64_t)1000)
#define KC_MILLISECOND ((uint64_t)1000000)

void kc_mutex_init(kc_mutex *mutex);
void kc_mutex_destroy(kc_mutex *mutex);
void kc_lock(kc_mutex *mutex);
bool kc_try_lock(kc_mutex *mutex);
void kc_unlock(kc_mutex *mutex);
void kc_condition_wait(kc_condition *condition, kc_mutex *mutex);
void kc_condition_wake_all(kc_condition *condition);

// Address space only: pages are committed as the recursion reaches them.
#define KC_DEEP_STACK_BYTES (256 * KC_MIB)

static inline bool kc_fail_thread(void) {
    return kc_fail(KC_ERROR_OUT_OF_MEMORY, "out of host memory or threads: cannot start a thread");
}

typedef void *(*kc_thread_main)(void *argument);
// A detached thread that receives no signals.
bool kc_thread_start(kc_thread_main run, void *argument);
// Calls `run` on a stack deep enough for a recursive compiler, whatever the caller's stack.
bool kc_call_on_deep_stack(kc_thread_main run, void *argument);
void kc_yield(void);

uint64_t kc_now(void); // nanoseconds, monotonic
unsigned kc_processor_count(void);
uint64_t kc_physical_memory(void);
unsigned kc_process_id(void);
// Valid until this thread's next call.
const char *kc_environment(const char *name);
// Sets a variable that is not set yet.
void kc_environment_default(const char *name, const char *value);

// From this call on, kc_forked() is true in child processes.
void kc_watch_forks(void);
extern bool kc_in_forked_child;
static inline bool kc_forked(void) {
    return kc_in_forked_child;
}

// For a program that answers on its standard output: returns that stream, and discards whatever a
// library prints there.
FILE *kc_become_worker(void);
// From now on, the worker ends after this much more processor time, with SIGPROF or on Windows with
// the status ERROR_TIMEOUT. It cannot take more than `bytes` beyond what it had at the first call.
void kc_limit_process(uint32_t milliseconds, uint64_t bytes);

void *kc_open_vulkan_loader(void);
void *kc_open_cuda_driver(void);
void *kc_library_symbol(void *library, const char *name);
void kc_close_descriptor(int descriptor);
// Call before loading the validation layer, which a forked child must not shut down.
void kc_note_validation_layer(void);

// Paths are bytes on Linux and UTF-8 on Windows, as os.fsencode gives them.
// The whole file, for kc_free, marked as just used. NULL if unreadable or above `limit`.
void *kc_file_read(const char *path, size_t limit, size_t *size);
// A new file to write to. NULL if there is one already.
FILE *kc_file_create(const char *path);
// Replaces any file at `new_path`.
bool kc_file_rename(const char *path, const char *new_path);
bool kc_file_remove(const char *path);
void kc_directory_create(const char *path);
// `used` only orders files by their last use. Returning false ends the listing.
typedef bool (*kc_file_visitor)(void *context, const char *name, uint64_t size, int64_t used);
void kc_directory_list(const char *path, kc_file_visitor visit, void *context);

// These two are built on the above, in os_files.c.
#define KC_PATH_BYTES 4096
// Writes head and body under a temporary name and renames it, making directories as needed.
bool kc_file_replace(const char *path, const void *head, size_t head_size, const void *body,
                     size_t body_size);
// Removes the least recently used files ending in `suffix` until they total at most `limit`.
void kc_directory_trim(const char *directory, const char *suffix, uint64_t limit);
