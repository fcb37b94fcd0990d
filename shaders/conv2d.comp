#version 450
// Convolution as the product of the weights [filters][channels * KH * KW] and the input's patches,
// which are gathered on the way into shared memory. The product's columns are output pixels, each
// row of them rounded up to whole quads.
#define A_ALONG_K 1
#define B_ALONG_K 0
#include "product_tile.glsl"

layout(push_constant, scalar) uniform Problem {
    Source image, weight, bias;
    Target result;
    uint images, filters, k, chunk, splits, stride_y;
    uvec2 size, result_size, padding;
} p;

uint split, first_filter, first_quad, first_term, terms, row_quads;
// The image and the top left input pixel of the quad that this invocation gathers.
uint64_t patch_image;
uvec2 patch_corner;
bool patch_exists;

// The x, y and image of an output column.
uvec3 pixel_at(uint column) {
    uint quad = first_quad + column / 4, row = quad / row_quads;
    return uvec3(quad % row_quads * 4, row % p.result_size.y, row / p.result_size.y);
}

T4 fetch_a(uint row, uint depth, bool edge) {
    // Rows past the last filter repeat it and are not stored, so every tile counts as inside.
    uint64_t first = uint64_t(min(first_filter + row, p.filters - 1)) * p.k + first_term;
    uint64_t address = uint64_t(p.weight) + first * T_BYTES + depth * T_BYTES;
    return load_quad(address, edge ? int(terms - depth) : 4, A_ALIGNED != 0);
}

T4 fetch_b(uint column, uint depth, bool edge) {
    uint term = first_term + depth, channel = term / (KH * KW), tap = term % (KH * KW);
    // Coordinates in the padding wrap around, so one comparison covers both sides.
    uvec2 at = patch_corner + uvec2(tap % KW, tap / KW);
    bool row_exists = patch_exists && at.y < p.size.y && (!edge || depth < terms);
    int offset = int((channel * p.size.y + at.y) * p.size.x + at.x);
    uint64_t address = patch_image + uint64_t(int64_t(offset) * T_BYTES);
    T4 quad = T4(0);
    [[unroll]] for (uint i = 0; i < 4; i++)
        if (row_exists && at.x + i * STRIDE_X < p.size.x)
            quad[i] = Source(address + uint64_t(i * STRIDE_X) * T_BYTES).at[0];
    return quad;
}

void store(uint row, uint column, SUM4 quad) {
    uvec3 pixel = pixel_at(column);
    uint channel = first_filter + row;
    if (channel >= p.filters || pixel.z >= p.images) return;
    if (uint64_t(p.bias) != 0 && split == 0)
        quad += SUM(ADVANCE(Source, p.bias, uint64_t(channel) * T_BYTES).at[0]);
    uint64_t plane = (uint64_t(split) * p.images + pixel.z) * p.filters + channel;
    uint64_t index = (plane * p.result_size.y + pixel.y) * p.result_size.x + pixel.x;
    store_quad(uint64_t(p.result) + index * OUT_BYTES, int(p.result_size.x - pixel.x),
               C_ALIGNED != 0, quad);
}

void main() {
    row_quads = (p.result_size.x + 3) / 4;
    uint down = (p.filters + BM - 1) / BM;
    uint across = (p.images * p.result_size.y * row_quads + BN / 4 - 1) / (BN / 4);
    split = GROUP_INDEX / down / across;
    if (split >= p.splits) return;
    first_filter = GROUP_INDEX % down * BM;
    first_quad = GROUP_INDEX / down % across * (BN / 4);
    first_term = split * p.chunk;
    terms = min(p.chunk, p.k - first_term);

    uvec3 pixel = pixel_at(gl_LocalInvocationID.x % (BN / 4) * 4);
    uint image_size = p.k / (KH * KW) * p.size.y * p.size.x;
    patch_image = uint64_t(p.image) + uint64_t(pixel.z) * image_size * T_BYTES;
    patch_corner = pixel.xy * uvec2(STRIDE_X, p.stride_y) - p.padding;
    patch_exists = pixel.z < p.images;
    multiply_tile(terms, true);
}
