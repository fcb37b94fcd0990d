// The cap on the disk cache. Run in an empty directory.
#include <unistd.h>
#include <utime.h>

#include "check.h"
#include "core/base/os.h"

#define FILE_BYTES 100

static void write_file(const char *path, time_t last_use) {
    char bytes[FILE_BYTES] = {0};
    CHECK(kc_file_replace(path, bytes, 10, bytes, FILE_BYTES - 10));
    CHECK(utime(path, &(struct utimbuf){last_use, last_use}) == 0);
}

static bool exists(const char *path) {
    return access(path, F_OK) == 0;
}

int main(void) {
    write_file("cache/read.kcc", 1000);
    write_file("cache/old.kcc", 2000);
    write_file("cache/new.kcc", 3000);
    write_file("cache/not ours.txt", 500);
    size_t size = 0;
    CHECK(!kc_file_read("cache/read.kcc", FILE_BYTES - 1, &size));
    kc_free(kc_file_read("cache/read.kcc", FILE_BYTES, &size));
    CHECK(size == FILE_BYTES);

    kc_directory_trim("cache", ".kcc", 3 * size);
    CHECK(exists("cache/old.kcc"));
    kc_directory_trim("cache", ".kcc", 3 * size - 1);
    CHECK(!exists("cache/old.kcc") && exists("cache/new.kcc") && exists("cache/read.kcc"));
    kc_directory_trim("cache", ".kcc", 0);
    CHECK(!exists("cache/new.kcc") && !exists("cache/read.kcc") && exists("cache/not ours.txt"));
    CHECK(kc_live_allocations() == 0);
    return 0;
}
