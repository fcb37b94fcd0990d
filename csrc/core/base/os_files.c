// The file operations of os.h that are the same on every system.
#include <stdlib.h>
#include <string.h>

#include "core/base/os.h"

#define SEPARATORS (KC_ON_WINDOWS ? "/\\" : "/")

static bool fits(int length) {
    return length > 0 && length < KC_PATH_BYTES;
}

static void make_parents(char *path) {
    for (char *end = strpbrk(path + 1, SEPARATORS); end; end = strpbrk(end + 1, SEPARATORS)) {
        char separator = *end;
        *end = '\0';
        kc_directory_create(path);
        *end = separator;
    }
}

bool kc_file_replace(const char *path, const void *head, size_t head_size, const void *body,
                     size_t body_size) {
    static atomic_uint serial;
    char temporary[KC_PATH_BYTES];
    // The name keeps its ending, so that trimming also finds what a killed writer left.
    const char *ending = strrchr(path, '.');
    if (!fits(snprintf(temporary, sizeof temporary, "%s.%u-%u%s", path, kc_process_id(),
                       atomic_fetch_add(&serial, 1), ending ? ending : "")))
        return false;
    FILE *file = kc_file_create(temporary);
    if (!file) {
        make_parents(temporary);
        file = kc_file_create(temporary);
    }
    if (!file)
        return false;
    // A child forked meanwhile would write out its copy of a buffer when it exits.
    setvbuf(file, NULL, _IONBF, 0);
    bool written = (!head_size || fwrite(head, head_size, 1, file) == 1) &&
                   (!body_size || fwrite(body, body_size, 1, file) == 1);
    if (fclose(file) == 0 && written && kc_file_rename(temporary, path))
        return true;
    kc_file_remove(temporary);
    return false;
}

typedef struct {
    char name[256];
    uint64_t size;
    int64_t used;
} listed_file;

typedef struct {
    const char *suffix;
    listed_file *files;
    size_t count, capacity;
    uint64_t total;
} listing;

static bool list_file(void *context, const char *name, uint64_t size, int64_t used) {
    listing *list = context;
    size_t length = strlen(name), suffix_length = strlen(list->suffix);
    if (length < suffix_length || length >= sizeof list->files->name ||
        strcmp(name + length - suffix_length, list->suffix) != 0)
        return true;
    if (!KC_RESERVE(list->files, list->capacity, list->count + 1))
        return false;
    listed_file *file = &list->files[list->count++];
    *file = (listed_file){.size = size, .used = used};
    memcpy(file->name, name, length + 1);
    list->total += size;
    return true;
}

static int by_last_use(const void *left, const void *right) {
    int64_t a = ((const listed_file *)left)->used, b = ((const listed_file *)right)->used;
    return (a > b) - (a < b);
}

void kc_directory_trim(const char *directory, const char *suffix, uint64_t limit) {
    listing list = {.suffix = suffix};
    kc_directory_list(directory, list_file, &list);
    if (list.total > limit)
        qsort(list.files, list.count, sizeof *list.files, by_last_use);
    for (size_t i = 0; i < list.count && list.total > limit; i++) {
        char path[KC_PATH_BYTES];
        if (fits(snprintf(path, sizeof path, "%s/%s", directory, list.files[i].name)) &&
            kc_file_remove(path))
            list.total -= list.files[i].size;
    }
    kc_free(list.files);
}
