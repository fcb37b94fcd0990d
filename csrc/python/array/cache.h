// A Manager's one cache of loops, kernels and plans. It is bounded, and nothing in it refers back
// to the Manager. An entry can go whenever Python code runs, so each lookup gives a new reference.
#pragma once

#include "python/runtime/arguments.h"

// What a key begins with: one of these, or a number from new_serial().
enum {
    SERIAL_MOVE = 1,
    SERIAL_CHOICES,
    SERIAL_PRODUCT,
    SERIAL_PACKER,
    SERIAL_FUSED,
    SERIAL_ROWS,
    SERIAL_COUNT
};

uint64_t new_serial(void);
// A key of `size` bytes after its serial, which the caller writes to *rest.
PyObject *key_new(uint64_t serial, size_t size, char **rest);
// The same from bytes at hand, and mostly the object that they gave last time.
PyObject *key_from(uint64_t serial, const void *bytes, size_t size);
// NULL with no error set if there is none.
PyObject *cache_find(Manager *manager, PyObject *key);
// Returns `value`, which it takes over and which may be NULL after a failure.
PyObject *cache_store(Manager *manager, PyObject *key, PyObject *value);
void cache_clear(Manager *manager);

// The kernel for a `variant`, a struct of int64_t. On a miss, the planners' function `builder`
// gets the Manager, `subject` and a tuple of those numbers.
PyObject *find_kernel(Manager *manager, uint64_t serial, const char *builder, PyObject *subject,
                      const void *variant, size_t variant_size);
bool find_traits(Manager *manager, kc_traits *traits);

PyObject *manager_cached(Manager *self, PyObject *key);
PyObject *manager_cache(Manager *self, ARGUMENTS);
PyObject *manager_forget(Manager *self, PyObject *unused);
