// The packed form of a float16 operand: [matrix][panel][step][fragment][invocation], where a panel
// is PANEL rows of a or columns of b, a step is 16 terms, and a fragment is a 16 x 16 cooperative
// matrix, stored as the eight elements that each of 32 invocations holds of it. Each panel
// ends in PANEL unwritten terms, which a prefetch may load.
#pragma once
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require

#define PANEL 64
#define FRAGMENTS (PANEL / 16)
#define STEP_BYTES (PANEL * 16 * 2)
#define Fragment(use) coopmat<float16_t, gl_ScopeSubgroup, 16, 16, use>

// Which pair of an invocation's elements a word holds. Any order is right; this one is the order of
// the registers that the hardware multiplies, so nothing is moved after a load.
#define PAIR(use, word) (use == gl_MatrixUseA ? word % 2 * 2 + word / 2 : word)
