// Every elementwise kernel: the library's functions, kc.elementwise and kc.fuse.
// An invocation takes UNROLL packs of WIDTH neighbours. "generated" (_kernel_text.py) holds these
// sizes, the parameters and the code to load, evaluate and store packs and single elements.
#version 450
#include "pointers.glsl"
#include "generated"

layout(local_size_x = GROUP_SIZE) in;

Position locate(INDEX index) {
    Position position;
    [[unroll]] for (int axis = RANK - 1; axis > 0; axis--) {
        INDEX outer = INDEX(UNSIGNED_INDEX(index) / UNSIGNED_INDEX(EXTENT(axis)));
        position.along[axis] = index - outer * EXTENT(axis);
        index = outer;
    }
    position.along[0] = index;
    return position;
}

void main() {
    INDEX lane = INDEX(gl_LocalInvocationID.x);
    INDEX first = (INDEX(GROUP_INDEX) * (UNROLL * GROUP_SIZE) + lane) * WIDTH;
    INDEX packed_count = COUNT & ~INDEX(WIDTH - 1);

    // An output may be an input too, so the compiler cannot move loads above stores by itself.
    // Loads past the end are clamped, not skipped, which lets them all be in flight at once.
    Position positions[UNROLL];
    LoadedPack packs[UNROLL];
    [[unroll]] for (int i = 0; i < UNROLL; i++) {
        positions[i] = locate(min(first + i * (GROUP_SIZE * WIDTH), packed_count - WIDTH));
        packs[i] = loadPack(positions[i]);
    }
    [[unroll]] for (int i = 0; i < UNROLL; i++) {
        if (first + i * (GROUP_SIZE * WIDTH) < packed_count) storePack(positions[i], packs[i]);
    }

#if WIDTH > 1 && RANK == 1
    if (GROUP_INDEX == 0 && packed_count + lane < COUNT) {
        Position position = locate(packed_count + lane);
        storeSingle(position, loadSingle(position));
    }
#endif
}
