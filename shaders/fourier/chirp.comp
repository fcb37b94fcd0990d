// Bluestein's chirp, exp(-pi i j^2 / points) for |j| < points, wrapped around a longer circle.
#version 450
#include "generated"
#include "fourier/roots.glsl"

layout(local_size_x = THREADS) in;

void main() {
    uint index = GROUP_INDEX * THREADS + gl_LocalInvocationID.x, order = 2 * P.points;
    if (index >= P.circle) return;
    uint64_t j = min(index, P.circle - index);
    COMPLEX value = j < P.points ? root(uint(j * j % order), order, P.unit) : COMPLEX(0);
    kc_store_chirp(P.chirp + uint64_t(index) * (2 * REAL_BYTES), value);
}
