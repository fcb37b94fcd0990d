// Which asyncio tasks a capture takes: the one that began it, and those started inside it.
// A context variable says so, since a new task starts with a copy of its creator's variables.
#pragma once

#include "python/runtime/binding.h"

// Puts the running task into `scope`, which is held weakly, and takes it out of any other.
bool task_scope_enter(PyObject *scope);
// Runs no Python code, and keeps any exception that is set.
bool task_scope_is(const void *scope);
