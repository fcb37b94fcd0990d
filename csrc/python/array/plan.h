// Plans: the dispatches of a function whose planner is in Python, such as a scan or a sort.
//
// A planner gets its operands' layouts and returns data (kompute_c/_planners/plan.py): the sizes of
// scratch arrays, and steps with their constants packed and a slot for each pointer. That is cached
// by those layouts, and a repeated call only allocates and fills the slots.
#pragma once

#include "python/runtime/binding.h"

PyObject *run_plan(PyObject *module, ARGUMENTS);
// kc_walk, for planners.
PyObject *library_walk(PyObject *module, PyObject *args);
