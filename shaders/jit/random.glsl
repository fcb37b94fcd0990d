// kl.random: the leading bits of one block of Philox, as a fraction.
#pragma once
#include "generate/philox.glsl"

#define UNIT_FLOAT(bits) (float(bits.y >> 8) * (1.0 / 16777216.0))
#define UNIT_DOUBLE(bits) (double(pack64(bits.xy) >> 11) * (1.0LF / 9007199254740992.0LF))
