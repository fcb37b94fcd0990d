#include "core/base/disk_cache.h"

#include <stdio.h>
#include <string.h>

#include "core/base/os.h"

#define FORMAT_VERSION 1
#define SUFFIX ".kcc"
#define DIRECTORY_LIMIT (256 * KC_MIB)
#define ENTRY_LIMIT (64 * KC_MIB)
// Trimming lists the directory, so it is done on the first store and after this many bytes more.
#define TRIM_INTERVAL (8 * KC_MIB)

typedef struct {
    char magic[4];
    uint32_t version;
    uint64_t name_hash, size, checksum;
} header;

static header header_for(const char *name, const void *payload, size_t size) {
    return (header){.magic = {'K', 'C', 'C', 'F'},
                    .version = FORMAT_VERSION,
                    .name_hash = kc_hash(name, strlen(name)),
                    .size = size,
                    .checksum = kc_hash(payload, size)};
}

static bool join(char path[KC_PATH_BYTES], const char *directory, const char *name) {
    int length = snprintf(path, KC_PATH_BYTES, "%s/%s" SUFFIX, directory, name);
    return *directory && length > 0 && length < KC_PATH_BYTES;
}

const void *kc_disk_cache_unwrap(const void *file, size_t file_size, const char *name,
                                 size_t *size) {
    if (file_size < sizeof(header))
        return NULL;
    const char *payload = (const char *)file + sizeof(header);
    *size = file_size - sizeof(header);
    header expected = header_for(name, payload, *size);
    return memcmp(file, &expected, sizeof expected) == 0 ? payload : NULL;
}

void *kc_disk_cache_load(const char *directory, const char *name, size_t *size) {
    char path[KC_PATH_BYTES];
    size_t file_size = 0;
    void *file = join(path, directory, name)
                     ? kc_file_read(path, ENTRY_LIMIT + sizeof(header), &file_size)
                     : NULL;
    const void *payload = file ? kc_disk_cache_unwrap(file, file_size, name, size) : NULL;
    if (payload)
        return memmove(file, payload, *size);
    kc_free(file);
    return NULL;
}

void kc_disk_cache_store(const char *directory, const char *name, const void *payload,
                         size_t size) {
    static _Atomic uint64_t since_trim = TRIM_INTERVAL;
    char path[KC_PATH_BYTES];
    header head = header_for(name, payload, size);
    if (size > ENTRY_LIMIT || !join(path, directory, name) ||
        !kc_file_replace(path, &head, sizeof head, payload, size))
        return;
    if (atomic_fetch_add(&since_trim, size) + size >= TRIM_INTERVAL) {
        atomic_store(&since_trim, 0);
        kc_directory_trim(directory, SUFFIX, DIRECTORY_LIMIT - TRIM_INTERVAL);
    }
}
