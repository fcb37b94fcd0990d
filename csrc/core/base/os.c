#ifndef _GNU_SOURCE
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#endif
#include "core/base/os.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

// Address space only: pages are committed as the recursion reaches them.
#define DEEP_STACK_BYTES (256 * KC_MIB)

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
    return status == 0 ||
           kc_fail(KC_ERROR_OUT_OF_MEMORY, "out of host memory or threads: cannot start a thread");
}

bool kc_thread_start(kc_thread_main run, void *argument) {
    pthread_t thread;
    return create_thread(&thread, 0, run, argument) && pthread_detach(thread) == 0;
}

bool kc_call_on_deep_stack(kc_thread_main run, void *argument) {
    pthread_t thread;
    return create_thread(&thread, DEEP_STACK_BYTES, run, argument) &&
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

const char *kc_environment(const char *name) {
    return getenv(name);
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
        return DEEP_STACK_BYTES;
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

void kc_prepare_validation_layer(void) {
    atomic_store(&layer_is_loaded, true);
    setenv("VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC", "true", 0);
    // The default of 1 KiB holds about 20 lines a dispatch.
    setenv("VK_LAYER_PRINTF_BUFFER_SIZE", "65536", 0);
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

static void make_parents(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

bool kc_file_replace(const char *path, const void *head, size_t head_size, const void *body,
                     size_t body_size) {
    static atomic_uint serial;
    char temporary[PATH_MAX];
    // The name keeps its ending, so that trimming also finds what a killed writer left.
    const char *ending = strrchr(path, '.');
    int length = snprintf(temporary, sizeof temporary, "%s.%d-%u%s", path, (int)getpid(),
                          atomic_fetch_add(&serial, 1), ending ? ending : "");
    if (length < 0 || (size_t)length >= sizeof temporary)
        return false;
    int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, file = open(temporary, flags, 0600);
    if (file < 0 && errno == ENOENT) {
        make_parents(temporary);
        file = open(temporary, flags, 0600);
    }
    if (file < 0)
        return false;
    bool written = write(file, head, head_size) == (ssize_t)head_size &&
                   write(file, body, body_size) == (ssize_t)body_size;
    if (close(file) == 0 && written && rename(temporary, path) == 0)
        return true;
    unlink(temporary);
    return false;
}

typedef struct {
    char name[NAME_MAX + 1];
    uint64_t size;
    time_t used;
} listed_file;

static int by_last_use(const void *left, const void *right) {
    time_t a = ((const listed_file *)left)->used, b = ((const listed_file *)right)->used;
    return (a > b) - (a < b);
}

void kc_directory_trim(const char *directory, const char *suffix, uint64_t limit) {
    int folder = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return;
    DIR *listing = fdopendir(folder);
    if (!listing) {
        close(folder);
        return;
    }
    listed_file *files = NULL;
    size_t count = 0, capacity = 0, suffix_length = strlen(suffix);
    uint64_t total = 0;
    for (struct dirent *entry; (entry = readdir(listing));) {
        size_t length = strlen(entry->d_name);
        struct stat status;
        if (length < suffix_length || strcmp(entry->d_name + length - suffix_length, suffix) != 0 ||
            fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        if (!KC_RESERVE(files, capacity, count + 1))
            break;
        files[count] = (listed_file){.size = (uint64_t)status.st_size, .used = status.st_mtime};
        memcpy(files[count].name, entry->d_name, length + 1);
        total += files[count++].size;
    }
    if (files && total > limit) {
        qsort(files, count, sizeof *files, by_last_use);
        for (size_t i = 0; i < count && total > limit; i++)
            if (unlinkat(folder, files[i].name, 0) == 0)
                total -= files[i].size;
    }
    kc_free(files);
    closedir(listing);
}
