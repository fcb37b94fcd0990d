// A pass of any length and modes, for arrays too small to repay a kernel of their own.
// These are Stockham's stages as in stage.glsl, but an invocation sums one point at a time.
#version 450
#include "generated"

#define LENGTH P.line_length
#define MODES P.modes
#include "fourier/lines.glsl"

layout(local_size_x = THREADS) in;

// A stage reads one half and writes the other.
shared COMPLEX tile[2 * CAPACITY];
shared COMPLEX roots[CAPACITY];

// Point `at` of the tile after a stage, from the half that begins at `from`.
COMPLEX combined(uint from, uint at, uint radix, uint span) {
    uint point = at % LENGTH, block = point / (span * radix), k = point - block * span * radix;
    uint first = from + at - point + block * span + k % span, apart = LENGTH / radix;
    uint step = k * (apart / span), power = 0;
    COMPLEX sum = tile[first];
    for (uint r = 1; r < radix; r++) {
        power += step;
        if (power >= LENGTH) power -= LENGTH;
        sum += times(tile[first + r * apart], roots[power]);
    }
    return sum;
}

void main() {
    uint thread = gl_LocalInvocationID.x, points = P.slots * LENGTH, from = 0;
    uint first_line = GROUP_INDEX * P.slots;
    for (uint at = thread; at < points; at += THREADS) {
        Line line = line_at(first_line + at / LENGTH);
        uint j = at % LENGTH;
        COMPLEX value = load(line, j);
        if (HAS(CONTINUES)) value = times(value, root(j * line.phase, EARLIER * LENGTH, P.unit));
        tile[at] = value;
        if (at < LENGTH) roots[at] = root(at * EARLIER, EARLIER * LENGTH, P.unit);
    }
    barrier();

    uint span = 1;
    bool filters = HAS(CONVOLVES);
    for (uint64_t radices = P.radices; radices != 0;) {
        uint radix = uint(radices) & 255;
        bool is_midway = filters && span * radix == LENGTH;
        for (uint at = thread; at < points; at += THREADS) {
            COMPLEX value = combined(from, at, radix, span);
            tile[CAPACITY - from + at] = is_midway ? filtered(value, at % LENGTH) : value;
        }
        barrier();
        from = CAPACITY - from;
        span = is_midway ? 1 : span * radix;
        radices = is_midway ? P.radices : radices >> 8;
        filters = filters && !is_midway;
    }

    for (uint at = thread; at < points; at += THREADS) {
        Line line = line_at(first_line + at / LENGTH);
        uint k = at % LENGTH;
        if (!line.exists) break;
        if (!HAS(STORES_UNPACKED)) store(line, k, tile[from + at]);
        else if (2 * k <= LENGTH)
            store_unpacked(line, k, tile[from + at], tile[from + at - k + (LENGTH - k) % LENGTH]);
    }
}
