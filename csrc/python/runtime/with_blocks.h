// The context managers of capture() and profile().
//
// They are in C because Python runs signal handlers between any two of its own instructions, so an
// __enter__ or __exit__ written in Python can be cut short by Ctrl-C with the block left open. One
// that is dropped while open ends its block too.
#pragma once

#include "python/runtime/binding.h"

extern PyType_Spec capture_spec, profile_spec;

PyObject *manager_capture(Manager *self, PyObject *unused);
