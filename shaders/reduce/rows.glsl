// The geometry of rows.comp: LANES invocations share a row, which runs along the walk's last axis.
#pragma once

#define LENGTH int(EXTENT(RANK))
#define ROWS FIELD(0)
#define LANE_BITS int(FIELD(1))
#define LANES (1 << LANE_BITS)
#define LANE (int(gl_LocalInvocationIndex) & (LANES - 1))

// For fold.glsl.
#define FOLD_AXIS RANK
#define ACROSS 0
#define FROM_STATES 0
#define STRADDLES 0
#define SOURCE(place) (place)
#define POSITION_AT(place) INDEX(0)

layout(local_size_x = GROUP) in;
