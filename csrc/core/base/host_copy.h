// memcpy, spread over worker threads when large. Thread-safe; the workers start on first need.
#pragma once

#include <stddef.h>

void kc_host_copy(void *destination, const void *source, size_t size);
