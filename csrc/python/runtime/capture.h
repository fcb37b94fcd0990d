// Where an eager command goes: into the open batch, or into the Sequence this task is capturing.
#pragma once

#include "python/runtime/sequence.h"

// Both are borrowed, or NULL. The first may be any Manager's.
Sequence *current_capture(void);
Sequence *capture_of(const Manager *manager);
// The caller has just checked that the Manager is usable. This first computes the pending results
// that the command needs or would disturb, so it can wait and run Python code.
bool run_command(Manager *manager, const kc_command *command);
// The same in a given stream: `capture`, or with NULL, the eager one.
bool run_command_in(Manager *manager, Sequence *capture, const kc_command *command);
// Only adds it: this neither waits nor runs Python code.
bool add_command(Manager *manager, Sequence *capture, const kc_command *command);
// Makes a capture in progress fail to replay once `tensor` is destroyed.
bool capture_watch(Manager *manager, PyObject *tensor);

// A result's memory is written anew on each replay, so once it is dropped, a later result of the
// same capture can have it. The first takes over `memory`; the second is `allocate` for a
// result.
void capture_recycle(uint64_t capture_number, kc_memory *memory);
kc_memory *capture_allocate(Sequence *capture, kc_memory_request request);

// Results that are still pending are never computed.
void capture_end(Sequence *capture);

PyObject *manager_begin_capture(Manager *self, PyObject *unused);
PyObject *manager_is_capturing(Manager *self, PyObject *unused);
