// Parameter spill: mapped memory for one command's values, where push constants cannot hold them.
//
// Space is taken from the front of a chunk and never written twice. A full chunk is dropped, and
// returns to its pool once the device has read it, so the chunks form a ring. A capture has chunks
// of its own, which its recording holds for as long as it can be replayed.
#pragma once

#include "python/runtime/binding.h"

// Reserves `size` bytes, aligned for any binding, and returns where the host writes them. The
// caller releases access->memory once its command is added. This allocates, so it can wait and run
// Python code. `capture` is NULL for an eager command.
char *spill_reserve(Manager *manager, struct Sequence *capture, uint64_t size, kc_access *access);
void spill_release(Spill *spill);
