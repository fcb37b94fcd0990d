// Every call to the operating system. A port replaces os.c and the two types below.
#pragma once

#include <pthread.h>
#include <stdio.h>

#include "core/base/base.h"

typedef pthread_mutex_t kc_mutex;
typedef pthread_cond_t kc_condition;
#define KC_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER
#define KC_CONDITION_INIT PTHREAD_COND_INITIALIZER

#define KC_MICROSECOND ((uint64_t)1000)
#define KC_MILLISECOND ((uint64_t)1000000)

void kc_mutex_init(kc_mutex *mutex);
void kc_mutex_destroy(kc_mutex *mutex);
void kc_lock(kc_mutex *mutex);
bool kc_try_lock(kc_mutex *mutex);
void kc_unlock(kc_mutex *mutex);
void kc_condition_wait(kc_condition *condition, kc_mutex *mutex);
void kc_condition_wake_all(kc_condition *condition);

typedef void *(*kc_thread_main)(void *argument);
// A detached thread that receives no signals.
bool kc_thread_start(kc_thread_main run, void *argument);
// Calls `run` on a stack deep enough for a recursive compiler, whatever the caller's stack.
bool kc_call_on_deep_stack(kc_thread_main run, void *argument);
void kc_yield(void);

uint64_t kc_now(void); // nanoseconds, monotonic
unsigned kc_processor_count(void);
uint64_t kc_physical_memory(void);
const char *kc_environment(const char *name);

// From this call on, kc_forked() is true in child processes.
void kc_watch_forks(void);
extern bool kc_in_forked_child;
static inline bool kc_forked(void) {
    return kc_in_forked_child;
}

// For a program that answers on its standard output: returns that stream, and discards whatever a
// library prints there.
FILE *kc_become_worker(void);
// From now on, the worker ends with SIGPROF after this much more processor time, and cannot map
// more than `bytes` beyond what it had at the first call.
void kc_limit_process(uint32_t milliseconds, uint64_t bytes);

void *kc_open_vulkan_loader(void);
void *kc_open_cuda_driver(void);
void *kc_library_symbol(void *library, const char *name);
void kc_close_descriptor(int descriptor);
// Call before loading the validation layer: some of its settings exist only in the environment.
void kc_prepare_validation_layer(void);

// The whole file, for kc_free, marked as just used. NULL if unreadable or above `limit`.
void *kc_file_read(const char *path, size_t limit, size_t *size);
// Writes head and body under a temporary name and renames it, making directories as needed.
bool kc_file_replace(const char *path, const void *head, size_t head_size, const void *body,
                     size_t body_size);
// Removes the least recently used files ending in `suffix` until they total at most `limit`.
void kc_directory_trim(const char *directory, const char *suffix, uint64_t limit);
