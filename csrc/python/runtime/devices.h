// Devices as dicts.
#pragma once

#include "python/runtime/binding.h"

PyObject *list_devices(PyObject *module, PyObject *unused);
PyObject *manager_properties(Manager *self, PyObject *unused);
