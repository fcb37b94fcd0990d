#version 450
// Buffer references, one of which refers to its own type.
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 1) in;
layout(buffer_reference) buffer Node;
layout(buffer_reference, buffer_reference_align = 8) buffer Node { Node next; uint values[]; };
layout(push_constant) uniform Push { Node first; uint index; };

void main() { first.next.values[index] = 1u; }
