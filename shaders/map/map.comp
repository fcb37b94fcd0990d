// Every elementwise kernel and plain copy. An invocation takes UNROLL packs of WIDTH neighbours.
// Names at file scope begin with kc_, since users' snippets share this scope.
#version 450
#include "generated"

layout(local_size_x = GROUP) in;

#define COUNT FIELD(0)

void main() {
    INDEX lane = INDEX(gl_LocalInvocationID.x);
    INDEX first = (INDEX(GROUP_INDEX) * (UNROLL * GROUP) + lane) * WIDTH;
    INDEX packed_count = COUNT & ~INDEX(WIDTH - 1);

    // An output may be an input too, so the compiler cannot move loads above stores by itself.
    // Loads past the end are clamped, not skipped, which lets them all be in flight at once.
    kc_Place places[UNROLL];
    kc_Inputs packs[UNROLL][WIDTH];
    [[unroll]] for (int i = 0; i < UNROLL; i++) {
        places[i] = kc_locate(min(first + i * (GROUP * WIDTH), packed_count - WIDTH));
        kc_load_pack(places[i], packs[i]);
    }
    [[unroll]] for (int i = 0; i < UNROLL; i++) {
        if (first + i * (GROUP * WIDTH) < packed_count) {
            kc_Outputs results[WIDTH];
            [[unroll]] for (int k = 0; k < WIDTH; k++) results[k] = kc_evaluate(packs[i][k]);
            kc_store_pack(places[i], results);
        }
    }

#if WIDTH > 1 && RANK == 1
    if (GROUP_INDEX == 0 && packed_count + lane < COUNT) {
        kc_Place place = kc_locate(packed_count + lane);
        kc_store(place, kc_evaluate(kc_load(place)));
    }
#endif
}

#include "snippets"
