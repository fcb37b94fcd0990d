// os.h on Windows.
#include "core/base/os.h"

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <fcntl.h>
#include <io.h>
#include <process.h>
#include <psapi.h>
#include <sys/stat.h>
#include <wchar.h>

#define NANOSECONDS_PER_SECOND (1000 * KC_MILLISECOND)
#define NANOSECONDS_PER_TICK 100 // of a FILETIME
// Lets others rename or remove a file that is open, as they can on Linux.
#define SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)

_Static_assert(sizeof(kc_mutex) == sizeof(SRWLOCK), "kc_mutex is an SRWLOCK");
_Static_assert(sizeof(kc_condition) == sizeof(CONDITION_VARIABLE), "kc_condition is Windows's");

bool kc_in_forked_child;

void kc_mutex_init(kc_mutex *mutex) {
    InitializeSRWLock((SRWLOCK *)mutex);
}

void kc_mutex_destroy(kc_mutex *mutex) {
    (void)mutex; // It owns nothing.
}

void kc_lock(kc_mutex *mutex) {
    AcquireSRWLockExclusive((SRWLOCK *)mutex);
}

bool kc_try_lock(kc_mutex *mutex) {
    return TryAcquireSRWLockExclusive((SRWLOCK *)mutex);
}

void kc_unlock(kc_mutex *mutex) {
    ReleaseSRWLockExclusive((SRWLOCK *)mutex);
}

void kc_condition_wait(kc_condition *condition, kc_mutex *mutex) {
    SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)mutex, INFINITE, 0);
}

void kc_condition_wake_all(kc_condition *condition) {
    WakeAllConditionVariable((CONDITION_VARIABLE *)condition);
}

typedef struct {
    kc_thread_main run;
    void *argument;
} thread_call;

static unsigned WINAPI enter_thread(void *owned) {
    thread_call call = *(thread_call *)owned;
    free(owned);
    call.run(call.argument);
    return 0;
}

static HANDLE create_thread(unsigned stack, kc_thread_main run, void *argument) {
    thread_call *call = malloc(sizeof *call);
    uintptr_t thread = 0;
    if (call) {
        *call = (thread_call){run, argument};
        thread = _beginthreadex(NULL, stack, enter_thread, call, STACK_SIZE_PARAM_IS_A_RESERVATION,
                                NULL);
    }
    if (!thread) {
        free(call);
        kc_fail_thread();
    }
    return (HANDLE)thread;
}

bool kc_thread_start(kc_thread_main run, void *argument) {
    HANDLE thread = create_thread(0, run, argument);
    return thread && CloseHandle(thread);
}

bool kc_call_on_deep_stack(kc_thread_main run, void *argument) {
    HANDLE thread = create_thread(KC_DEEP_STACK_BYTES, run, argument);
    return thread && WaitForSingleObject(thread, INFINITE) == WAIT_OBJECT_0 && CloseHandle(thread);
}

void kc_yield(void) {
    SwitchToThread();
}

uint64_t kc_now(void) {
    LARGE_INTEGER now, frequency;
    QueryPerformanceCounter(&now);
    QueryPerformanceFrequency(&frequency);
    uint64_t ticks = (uint64_t)now.QuadPart, rate = (uint64_t)frequency.QuadPart;
    return ticks / rate * NANOSECONDS_PER_SECOND + ticks % rate * NANOSECONDS_PER_SECOND / rate;
}

unsigned kc_processor_count(void) {
    DWORD_PTR allowed = 0, all;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
    // A process that spans processor groups has no mask.
    return allowed ? (unsigned)__builtin_popcountll(allowed)
                   : GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

uint64_t kc_physical_memory(void) {
    MEMORYSTATUSEX status = {.dwLength = sizeof status};
    GlobalMemoryStatusEx(&status);
    return status.ullTotalPhys;
}

unsigned kc_process_id(void) {
    return GetCurrentProcessId();
}

// Not getenv: each C runtime has its own copy of the environment, and Python's runtime is not ours.
const char *kc_environment(const char *name) {
    static _Thread_local char value[32768]; // the most that Windows allows
    DWORD length = GetEnvironmentVariableA(name, value, sizeof value);
    return length && length < sizeof value ? value : NULL;
}

void kc_environment_default(const char *name, const char *value) {
    if (!kc_environment(name))
        SetEnvironmentVariableA(name, value);
}

// Windows has no fork.
void kc_watch_forks(void) {
}

void kc_note_validation_layer(void) {
}

static uint64_t ticks_of(FILETIME time) {
    return (uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime;
}

static uint64_t processor_time(void) {
    FILETIME created, exited, kernel = {0}, user = {0};
    GetProcessTimes(GetCurrentProcess(), &created, &exited, &kernel, &user);
    return (ticks_of(kernel) + ticks_of(user)) * NANOSECONDS_PER_TICK;
}

static struct {
    HANDLE job, limited; // the event is set with each new deadline
    _Atomic uint64_t deadline;
} worker;

// A job can limit time too, but it counts only user mode, and Wine does not enforce it.
static void *watch_time(void *unused) {
    WaitForSingleObject(worker.limited, INFINITE);
    // One thread works, so its time cannot run out before as much has passed on the clock.
    for (uint64_t used, end; (used = processor_time()) < (end = atomic_load(&worker.deadline));)
        WaitForSingleObject(worker.limited, (DWORD)kc_ceil_divide(end - used, KC_MILLISECOND));
    TerminateProcess(GetCurrentProcess(), ERROR_TIMEOUT);
    return unused;
}

FILE *kc_become_worker(void) {
    // A crash must end the process, and not wait behind a dialog.
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
    worker.job = CreateJobObjectW(NULL, NULL);
    worker.limited = CreateEventW(NULL, FALSE, FALSE, NULL);
    if (!worker.job || !AssignProcessToJobObject(worker.job, GetCurrentProcess()) ||
        !worker.limited || !kc_thread_start(watch_time, NULL))
        return NULL;
    _setmode(_fileno(stdin), _O_BINARY);
    _setmode(_fileno(stdout), _O_BINARY);
    int replies = _dup(_fileno(stdout));
    return replies < 0 || !freopen("NUL", "w", stdout) ? NULL : _fdopen(replies, "wb");
}

void kc_limit_process(uint32_t milliseconds, uint64_t bytes) {
    static PROCESS_MEMORY_COUNTERS at_start;
    if (!at_start.cb)
        GetProcessMemoryInfo(GetCurrentProcess(), &at_start, sizeof at_start);
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {
        .BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_PROCESS_MEMORY,
        .ProcessMemoryLimit = at_start.PagefileUsage + bytes};
    SetInformationJobObject(worker.job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
    atomic_store(&worker.deadline, processor_time() + milliseconds * KC_MILLISECOND);
    SetEvent(worker.limited);
}

// The default search would take a library of this name from the working directory.
static void *open_library(const wchar_t *name) {
    return LoadLibraryExW(name, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
}

void *kc_open_vulkan_loader(void) {
    return open_library(L"vulkan-1.dll");
}

void *kc_open_cuda_driver(void) {
    return open_library(L"nvcuda.dll");
}

void *kc_library_symbol(void *library, const char *name) {
    return (void *)GetProcAddress(library, name);
}

void kc_close_descriptor(int descriptor) {
    _close(descriptor);
}

typedef struct {
    wchar_t text[KC_PATH_BYTES];
} wide_path;

// UTF-16, in the absolute form that has no limit of 260 characters. Empty if there is none, which
// makes the call that gets it fail.
static const wchar_t *widen(const char *path, wide_path *result) {
    static const wchar_t LOCAL[] = L"\\\\?\\", NETWORK[] = L"\\\\?\\UNC";
    const DWORD room = KC_PATH_BYTES - KC_COUNT(NETWORK);
    wide_path given;
    wchar_t *full = result->text + KC_COUNT(NETWORK);
    DWORD length = 0;
    if (MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, given.text, KC_PATH_BYTES))
        length = GetFullPathNameW(given.text, room, full, NULL);
    if (!length || length >= room)
        return L"";
    if (full[0] != L'\\')
        return wmemcpy(full - wcslen(LOCAL), LOCAL, wcslen(LOCAL));
    bool has_prefix = (full[2] == L'?' || full[2] == L'.') && full[3] == L'\\';
    // \\server\share becomes \\?\UNC\server\share.
    return has_prefix ? full : wmemcpy(full + 1 - wcslen(NETWORK), NETWORK, wcslen(NETWORK));
}

// With a handle of its own, so that a file that may not be changed can still be read.
static void touch(const wchar_t *path) {
    HANDLE file = CreateFileW(path, FILE_WRITE_ATTRIBUTES, SHARE_ALL, NULL, OPEN_EXISTING, 0, NULL);
    if (file == INVALID_HANDLE_VALUE)
        return;
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    SetFileTime(file, NULL, NULL, &now);
    CloseHandle(file);
}

void *kc_file_read(const char *path, size_t limit, size_t *size) {
    wide_path room;
    const wchar_t *wide = widen(path, &room);
    HANDLE file = CreateFileW(wide, GENERIC_READ, SHARE_ALL, NULL, OPEN_EXISTING, 0, NULL);
    if (file == INVALID_HANDLE_VALUE)
        return NULL;
    LARGE_INTEGER length;
    char *bytes = NULL;
    if (GetFileType(file) == FILE_TYPE_DISK && GetFileSizeEx(file, &length) &&
        (uint64_t)length.QuadPart <= kc_min(limit, MAXDWORD)) {
        *size = (size_t)length.QuadPart;
        bytes = kc_alloc(*size, 1);
    }
    DWORD count;
    if (bytes && (!ReadFile(file, bytes, (DWORD)*size, &count, NULL) || count != *size)) {
        kc_free(bytes);
        bytes = NULL;
    }
    CloseHandle(file);
    touch(wide);
    return bytes;
}

FILE *kc_file_create(const char *path) {
    wide_path room;
    int flags = _O_WRONLY | _O_CREAT | _O_EXCL | _O_BINARY | _O_NOINHERIT;
    int descriptor = _wopen(widen(path, &room), flags, _S_IREAD | _S_IWRITE);
    FILE *file = descriptor < 0 ? NULL : _fdopen(descriptor, "wb");
    if (descriptor >= 0 && !file)
        _close(descriptor);
    return file;
}

bool kc_file_rename(const char *path, const char *new_path) {
    wide_path from, to;
    return MoveFileExW(widen(path, &from), widen(new_path, &to), MOVEFILE_REPLACE_EXISTING);
}

bool kc_file_remove(const char *path) {
    wide_path room;
    return DeleteFileW(widen(path, &room));
}

void kc_directory_create(const char *path) {
    wide_path room;
    CreateDirectoryW(widen(path, &room), NULL);
}

void kc_directory_list(const char *path, kc_file_visitor visit, void *context) {
    char pattern[KC_PATH_BYTES], name[3 * MAX_PATH];
    int length = snprintf(pattern, sizeof pattern, "%s/*", path);
    if (length < 0 || length >= KC_PATH_BYTES)
        return;
    wide_path room;
    WIN32_FIND_DATAW entry;
    HANDLE listing = FindFirstFileW(widen(pattern, &room), &entry);
    if (listing == INVALID_HANDLE_VALUE)
        return;
    do {
        uint64_t size = (uint64_t)entry.nFileSizeHigh << 32 | entry.nFileSizeLow;
        if (WideCharToMultiByte(CP_UTF8, 0, entry.cFileName, -1, name, sizeof name, NULL, NULL) &&
            !visit(context, name, size, (int64_t)ticks_of(entry.ftLastWriteTime)))
            break;
    } while (FindNextFileW(listing, &entry));
    FindClose(listing);
}
#endif
