// Convolution as the product of the weights [filters][channels * KH * KW] and the input's patches,
// which are gathered on the way into shared memory. The product's columns are output pixels, each
// row of them rounded up to whole quads.
#version 450
#include "generated"
#define A_ALONG_K true
#define B_ALONG_K false
#include "tile.glsl"

uint split, first_filter, first_quad, first_term, terms, row_quads;
// The image and the top left input pixel of the quad that this invocation gathers.
uint64_t patch_image;
uvec2 patch_corner;
bool patch_exists;

// The x, y and image of an output column.
uvec3 pixel_at(uint column) {
    uint quad = first_quad + column / 4, row = quad / row_quads;
    return uvec3(quad % row_quads * 4, row % P.result_size.y, row / P.result_size.y);
}

T[4] fetch_a(uvec2 place, uint start, bool edge) {
    uint row = place.x, depth = start + place.y;
    // Rows past the last filter repeat it and are not stored.
    uint64_t first = uint64_t(min(first_filter + row, P.filters - 1)) * P.k + first_term;
    uint64_t address = P.weight + first * T_BYTES + depth * T_BYTES;
    return load_quad(address, edge ? int(terms - depth) : 4, A_ALIGNED != 0);
}

T[4] fetch_b(uint depth) {
    uint term = first_term + depth, channel = term / (KH * KW), tap = term % (KH * KW);
    // Coordinates in the padding wrap around, so one comparison covers both sides.
    uvec2 at = patch_corner + uvec2(tap % KW, tap / KW);
    bool row_exists = patch_exists && at.y < P.size.y && depth < terms;
    int offset = int((channel * P.size.y + at.y) * P.size.x + at.x);
    uint64_t address = patch_image + uint64_t(int64_t(offset) * T_BYTES);
    T quad[4];
    [[unroll]] for (uint i = 0; i < 4; i++) {
        bool exists = row_exists && at.x + i * STRIDE_X < P.size.x;
        quad[i] = exists ? Source(address + uint64_t(i * STRIDE_X) * T_BYTES).at[0] : T(0);
    }
    return quad;
}

void fetch_step(uint start) {
    bool edge = start + BK > terms;
    if (edge) EACH_QUAD(BM) a_quads[turn] = fetch_a(place_of_quad(BM, true, turn), start, true);
    if (!edge) EACH_QUAD(BM) a_quads[turn] = fetch_a(place_of_quad(BM, true, turn), start, false);
    EACH_QUAD(BN) b_quads[turn] = fetch_b(start + place_of_quad(BN, false, turn).y);
}

void store(uint row, uint column, SUM4 quad) {
    uvec3 pixel = pixel_at(column);
    uint channel = first_filter + row;
    if (channel >= P.filters || pixel.z >= P.images) return;
    if (P.bias != 0 && split == 0)
        quad += SUM(ADVANCE(Source, P.bias, uint64_t(channel) * T_BYTES).at[0]);
    uint64_t plane = (uint64_t(split) * P.images + pixel.z) * P.filters + channel;
    uint64_t index = (plane * P.result_size.y + pixel.y) * P.result_size.x + pixel.x;
    store_quad(P.result + index * OUT_BYTES, int(P.result_size.x - pixel.x),
               C_ALIGNED != 0, quad);
}

void main() {
    row_quads = (P.result_size.x + 3) / 4;
    uint down = (P.filters + BM - 1) / BM;
    uint across = (P.images * P.result_size.y * row_quads + BN / 4 - 1) / (BN / 4);
    split = GROUP_INDEX / down / across;
    if (split >= P.splits) return;
    first_filter = GROUP_INDEX % down * BM;
    first_quad = GROUP_INDEX / down % across * (BN / 4);
    first_term = split * P.chunk;
    terms = min(P.chunk, P.k - first_term);

    uvec3 pixel = pixel_at(gl_LocalInvocationID.x % (BN / 4) * 4);
    uint image_size = P.k / (KH * KW) * P.size.y * P.size.x;
    patch_image = P.image + uint64_t(pixel.z) * image_size * T_BYTES;
    patch_corner = pixel.xy * uvec2(STRIDE_X, P.stride_y) - P.padding;
    patch_exists = pixel.z < P.images;
    multiply_tile(terms);
    EACH_SUM(store(row, column, quad))
}
