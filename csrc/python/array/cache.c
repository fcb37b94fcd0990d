#include "python/array/cache.h"

// Above the working set of real programs, which have a few entries for each pipeline.
#define MOST_ENTRIES 4096
#define INTERNED_BITS 9

uint64_t new_serial(void) {
    static uint64_t next = SERIAL_COUNT;
    return next++;
}

PyObject *key_new(uint64_t serial, size_t size, char **rest) {
    PyObject *key = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(sizeof serial + size));
    if (key)
        *rest = (char *)memcpy(PyBytes_AsString(key), &serial, sizeof serial) + sizeof serial;
    return key;
}

// Multiplicative hashing. A collision costs only a new object, so this need not be strong.
static size_t slot_of(uint64_t serial, const char *bytes, size_t size) {
    const uint64_t golden = 0x9E3779B97F4A7C15u;
    uint64_t hash = serial * golden, word;
    for (; size >= sizeof word; size -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = (hash ^ hash >> 32 ^ word) * golden;
    }
    for (word = 0; size; size--)
        word = word << 8 | (uint8_t)bytes[size - 1];
    return (size_t)((hash ^ hash >> 32 ^ word) * golden >> (64 - INTERNED_BITS));
}

// A key that is used again needs no allocation, knows its hash, and is compared by identity.
PyObject *key_from(uint64_t serial, const void *bytes, size_t size) {
    static struct Interned {
        PyObject *key;
        uint64_t serial;
        char *rest;
        size_t size;
    } interned[1 << INTERNED_BITS];
    struct Interned *slot = &interned[slot_of(serial, bytes, size)];
    if (!slot->key || slot->serial != serial || slot->size != size ||
        memcmp(slot->rest, bytes, size) != 0) {
        char *rest;
        PyObject *key = key_new(serial, size, &rest);
        if (!key)
            return NULL;
        DROP(slot->key);
        *slot = (struct Interned){key, serial, memcpy(rest, bytes, size), size};
    }
    return NEW_REF(slot->key);
}

PyObject *cache_find(Manager *manager, PyObject *key) {
    return manager->cache ? Py_XNewRef(PyDict_GetItemWithError(manager->cache, key)) : NULL;
}

// What is still in use comes back at little cost, since its pipelines stay on the device.
static bool drop_older_half(PyObject *cache) {
    PyObject *keys = PyDict_Keys(cache);
    bool dropped = keys != NULL;
    for (Py_ssize_t i = 0; dropped && i < PyList_Size(keys) / 2; i++) {
        PyObject *key = PyList_GetItem(keys, i);
        dropped = PyDict_Contains(cache, key) == 0 || PyDict_DelItem(cache, key) == 0;
    }
    DROP(keys);
    return dropped;
}

PyObject *cache_store(Manager *manager, PyObject *key, PyObject *value) {
    PyObject *fresh = value ? PyDict_New() : NULL, *cache = NULL;
    // A destroyed Manager must keep nothing, or its device would live on.
    if (fresh && manager_device(manager)) {
        if (!manager->cache)
            manager->cache = NEW_REF(fresh);
        cache = NEW_REF(manager->cache);
    }
    if (!cache || (PyDict_Size(cache) >= MOST_ENTRIES && !drop_older_half(cache)) ||
        PyDict_SetItem(cache, key, value) < 0)
        Py_CLEAR(value);
    DROP(cache);
    DROP(fresh);
    return value;
}

void cache_clear(Manager *manager) {
    manager->traits = (kc_traits){0};
    manager->long_kernels = 0;
    Py_CLEAR(manager->cache);
}

PyObject *find_kernel(Manager *manager, uint64_t serial, const char *builder, PyObject *subject,
                      const void *variant, size_t variant_size) {
    PyObject *key = key_from(serial, variant, variant_size);
    if (!key)
        return NULL;
    PyObject *kernel = cache_find(manager, key);
    if (!kernel && !PyErr_Occurred())
        kernel = cache_store(manager, key,
                             call_up(UP_PLANNERS, builder, "(OON)", manager, subject,
                                     from_dims(variant, (int)(variant_size / sizeof(int64_t)))));
    DROP(key);
    return kernel;
}

bool find_traits(Manager *manager, kc_traits *traits) {
    if (manager->traits.group_size) {
        *traits = manager->traits;
        return true;
    }
    Shape numbers;
    PyObject *tuple = call_up(UP_PLANNERS, "traits", "(O)", manager);
    bool found = tuple && to_shape(tuple, "traits", &numbers) &&
                 ((size_t)numbers.ndim * sizeof *numbers.dims == sizeof *traits ||
                  FAIL(raise_error("the package and the extension disagree on a device's traits")));
    if (found)
        manager->traits = *(kc_traits *)memcpy(traits, numbers.dims, sizeof *traits);
    DROP(tuple);
    return found;
}

PyObject *manager_cached(Manager *self, PyObject *key) {
    PyObject *value = cache_find(self, key);
    return value || PyErr_Occurred() ? value : NONE;
}

PyObject *manager_cache(Manager *self, ARGUMENTS) {
    PARSE(given, "_cache", 2, 2, {"key", "value"});
    return cache_store(self, given[0], NEW_REF(given[1]));
}

PyObject *manager_forget(Manager *self, PyObject *Py_UNUSED(unused)) {
    cache_clear(self);
    return NONE;
}
