#version 450
// OpMult: out = a * b. T is the stored type, and W the type that is multiplied.
#if BITS == 8
#extension GL_EXT_shader_8bit_storage : require
#elif BITS == 16
#extension GL_EXT_shader_16bit_storage : require
#else
#extension GL_EXT_shader_explicit_arithmetic_types : require
#endif

layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer A { T a[]; };
layout(binding = 1) readonly buffer B { T b[]; };
layout(binding = 2) writeonly buffer Product { T product[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= product.length()) return;
    W result = W(a[i]) * W(b[i]);
    // Any byte but 0 is true, and two of them could multiply to 256.
    product[i] = T(LOGICAL != 0 ? W(result != W(0)) : result);
}
