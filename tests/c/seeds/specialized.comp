#version 450
// Sizes that depend on specialization constants, through several operations.
layout(local_size_x_id = 0, local_size_y = 2) in;
layout(constant_id = 1) const int ROWS = 6;
layout(constant_id = 2) const uint SHIFT = 2;
layout(constant_id = 3) const bool WIDE = true;
layout(constant_id = 4) const double SCALE = 0.5;
shared vec2 tile[(ROWS * 3 - 1) / 2 % 7 + 1][gl_WorkGroupSize.x << SHIFT];
layout(binding = 0) buffer Sums { float sums[WIDE && ROWS > 2 ? 8 : 4]; };

void main() {
    float own[-ROWS + 10 >> 1];
    own[0] = tile[0][gl_LocalInvocationID.x].y;
    sums[0] = own[0] * float(SCALE);
}
