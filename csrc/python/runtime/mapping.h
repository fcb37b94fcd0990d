// Mapping: a host view of a Tensor or Array, during which no work may use it.
#pragma once

#include "python/runtime/binding.h"

#define MAP_DOC                                                                                    \
    "($self, /, mode='readwrite', after=())\n--\n\n"                                               \
    "Waits for `after` and for work on this memory, and gives the host a view of it.\n\n"          \
    "'read' only downloads, 'discard' only writes back, and 'readwrite' does both."

extern PyType_Spec mapping_spec;

// Tensor.map and Array.map.
PyObject *map_method(Child *owner, ARGUMENTS);
