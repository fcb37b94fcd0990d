// A kernel in Python. kompute_c/_jit writes its functions and main().
#version 450
#extension GL_EXT_debug_printf : enable
#extension GL_EXT_samplerless_texture_functions : enable
#extension GL_EXT_shader_atomic_float : enable
#extension GL_EXT_shader_atomic_int64 : enable
#include "generated"
