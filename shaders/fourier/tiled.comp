// A pass that is compiled for its length. It reads and writes memory once, does its butterflies in
// registers, and goes through shared memory between them. The generated text has tile.glsl, and
// stage.glsl for each of the STAGES.
#version 450
#include "generated"

void main() {
    loader = worker_of(LOADS_ACROSS != 0);
    storer = LOADS_ACROSS == STORES_ACROSS ? loader : worker_of(STORES_ACROSS != 0);
    STAGES
#if MODES & STORES_UNPACKED
    if (!storer.line.exists) return;
    [[unroll]] for (uint turn = 0; turn <= LENGTH / 2 / WORKERS; turn++) {
        uint k = storer.number + turn * WORKERS, far = k == 0 ? 0 : LENGTH - k;
        if (k <= LENGTH / 2)
            store_unpacked(storer.line, k, tile[storer.start + k], tile[storer.start + far]);
    }
#endif
}
