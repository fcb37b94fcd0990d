// Checksummed files of cached bytes. Thread- and process-safe. A failure only costs time.
#pragma once

#include "core/base/base.h"

// The payload of the entry `name`, for kc_free; NULL if it is absent, damaged, foreign or older.
void *kc_disk_cache_load(const char *directory, const char *name, size_t *size);
void kc_disk_cache_store(const char *directory, const char *name, const void *payload, size_t size);
// The payload inside the contents of an entry's file, or NULL if they are not that entry's.
const void *kc_disk_cache_unwrap(const void *file, size_t file_size, const char *name,
                                 size_t *size);
