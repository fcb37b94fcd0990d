// os.h on Linux.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#endif
#include "core/base/os.h"

#ifndef _WIN32
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

bool kc_in_forked_child;
static atomic_bool layer_is_loaded;

void kc_mutex_init(kc_mutex *mutex) {
    pthread_mutex_init(mutex, NULL);
}

void kc_mutex_destroy(kc_mutex *mutex) {
    pthread_mutex_destroy(mutex);
}

void kc_lock(kc_mutex *mutex) {
    pthread_mutex_lock(mutex);
}

bool kc_try_lock(kc_mutex *mutex) {
    return pthread_mutex_trylock(mutex) == 0;
}

void kc_unlock(kc_mutex *mutex) {
    pthread_mutex_unlock(mutex);
}

void kc_condition_wait(kc_condition *condition, kc_mutex *mutex) {
    pthread_cond_wait(condition, mutex);
}

void kc_condition_wake_all(kc_condition *condition) {
    pthread_cond_broadcast(condition);
}

static bool create_thread(pthread_t *thread, size_t stack, kc_thread_main run, void *argument) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (stack)
        pthread_attr_setstacksize(&attributes, stack);
    sigset_t all, saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    int status = pthread_create(thread, &attributes, run, argument);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    pthread_attr_destroy(&attributes);
    return status == 0 || kc_fail_thread();
}

bool kc_thread_start(kc_thread_main run, void *argument) {
    pthread_t thread;
    return create_thread(&thread, 0, run, argument) && pthread_detach(thread) == 0;
}

bool kc_call_on_deep_stack(kc_thread_main run, void *argument) {
    pthread_t thread;
    return create_thread(&thread, KC_DEEP_STACK_BYTES, run, argument) &&
           pthread_join(thread, NULL) == 0;
}

void kc_yield(void) {
    sched_yield();
}

uint64_t kc_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 * KC_MILLISECOND + (uint64_t)now.tv_nsec;
}

unsigned kc_processor_count(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (unsigned)CPU_COUNT(&allowed) : 1;
}

uint64_t kc_physical_memory(void) {
    return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

unsigned kc_process_id(void) {
    return (unsigned)getpid();
}

const char *kc_environment(const char *name) {
    return getenv(name);
}

void kc_environment_default(const char *name, const char *value) {
    setenv(name, value, 0);
}

#ifdef __GLIBC__
static void exit_at_once(int status, void *unused) {
    (void)unused;
    (void)fflush(NULL);
    _exit(status);
}
#endif

static void note_fork(void) {
    kc_in_forked_child = true;
#ifdef __GLIBC__
    // The layer's destructors would wait for ever for threads that the child does not have.
    if (atomic_load(&layer_is_loaded))
        on_exit(exit_at_once, NULL);
#endif
}

static void register_fork_handler(void) {
    pthread_atfork(NULL, NULL, note_fork);
}

void kc_watch_forks(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_fork_handler);
}

FILE *kc_become_worker(void) {
    // The parent may have had the signal ignored or blocked, and both are inherited.
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    signal(SIGPROF, SIG_DFL);
    int replies = fcntl(STDOUT_FILENO, F_DUPFD, STDERR_FILENO + 1);
    return replies < 0 || !freopen("/dev/null", "w", stdout) ? NULL : fdopen(replies, "wb");
}

static uint64_t mapped_bytes(void) {
    char pages[32] = "";
    int file = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return KC_DEEP_STACK_BYTES;
    ssize_t length = read(file, pages, sizeof pages - 1);
    close(file);
    return length > 0 ? strtoull(pages, NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE) : 0;
}

void kc_limit_process(uint32_t milliseconds, uint64_t bytes) {
    static struct rlimit inherited;
    static uint64_t at_start;
    if (!at_start && getrlimit(RLIMIT_AS, &inherited) == 0)
        at_start = mapped_bytes();
    struct rlimit memory = {kc_min(at_start + bytes, inherited.rlim_cur), inherited.rlim_max};
    setrlimit(RLIMIT_AS, &memory);
    struct timeval time = {milliseconds / 1000, (suseconds_t)(milliseconds % 1000) * 1000};
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value = time}, NULL);
}

void *kc_open_vulkan_loader(void) {
    return dlopen("libvulkan.so.1", RTLD_NOW | RTLD_LOCAL);
}

void *kc_open_cuda_driver(void) {
    return dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
}

void *kc_library_symbol(void *library, const char *name) {
    return dlsym(library, name);
}

void kc_close_descriptor(int descriptor) {
    close(descriptor);
}

void kc_note_validation_layer(void) {
    atomic_store(&layer_is_loaded, true);
}

void *kc_file_read(const char *path, size_t limit, size_t *size) {
    // O_NONBLOCK, so that a pipe of this name cannot hang the open.
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return NULL;
    struct stat status;
    char *bytes = NULL;
    if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && (uint64_t)status.st_size <= limit) {
        *size = (size_t)status.st_size;
        bytes = kc_alloc(*size, 1);
    }
    if (bytes && read(file, bytes, *size) != (ssize_t)*size) {
        kc_free(bytes);
        bytes = NULL;
    }
    futimens(file, NULL);
    close(file);
    return bytes;
}

FILE *kc_file_create(const char *path) {
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
    if (descriptor >= 0 && !file)
        close(descriptor);
    return file;
}

bool kc_file_rename(const char *path, const char *new_path) {
    return rename(path, new_path) == 0;
}

bool kc_file_remove(const char *path) {
    return unlink(path) == 0;
}

void kc_directory_create(const char *path) {
    mkdir(path, 0700);
}

void kc_directory_list(const char *path, kc_file_visitor visit, void *context) {
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return;
    DIR *listing = fdopendir(folder);
    if (!listing) {
        close(folder);
        return;
    }
    for (struct dirent *entry; (entry = readdir(listing));) {
        struct stat status;
        if (fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            !visit(context, entry->d_name, (uint64_t)status.st_size, status.st_mtime))
            break;
    }
    closedir(listing);
}
#endif
