// The disk cache's reader, on arbitrary files and on damaged entries. Run in an empty directory.
#include <string.h>

#include "check.h"
#include "core/base/disk_cache.h"
#include "core/base/os.h"

#define DIRECTORY "cache"
#define PATH DIRECTORY "/entry.kcc"

static bool loads_as(const uint8_t *expected, size_t expected_size) {
    size_t size = 0;
    void *payload = kc_disk_cache_load(DIRECTORY, "entry", &size);
    bool loaded = payload != NULL;
    CHECK(!loaded || (expected && size == expected_size && memcmp(payload, expected, size) == 0));
    kc_free(payload);
    return loaded;
}

// The checksum stops arbitrary bytes at the door, so the input is also stored and then damaged.
static void damage_an_entry(const uint8_t *data, size_t size) {
    kc_disk_cache_store(DIRECTORY, "entry", data, size);
    CHECK(loads_as(data, size));
    size_t file_size = 0, payload_size = 0;
    uint8_t *file = kc_file_read(PATH, SIZE_MAX, &file_size);
    CHECK(file && !kc_disk_cache_unwrap(file, file_size, "other", &payload_size));
    seed_random(kc_hash(data, size));
    CHECK(!kc_disk_cache_unwrap(file, random_below((uint32_t)file_size), "entry", &payload_size));
    file[random_below((uint32_t)file_size)] ^= (uint8_t)(1 + random_below(255));
    CHECK(kc_file_replace(PATH, file, file_size, "", 0) && !loads_as(data, size));
    kc_free(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    size_t payload_size = 0;
    const uint8_t *payload = kc_disk_cache_unwrap(data, size, "entry", &payload_size);
    CHECK(!payload || (payload > data && payload + payload_size == data + size));
    CHECK(kc_file_replace(PATH, data, size, "", 0));
    CHECK(loads_as(payload, payload_size) == (payload != NULL));
    damage_an_entry(data, size);
    CHECK(kc_live_allocations() == 0);
    return 0;
}
