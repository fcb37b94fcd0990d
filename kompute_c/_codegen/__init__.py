"""Types, operations and the GLSL that is written for them. Nothing here touches a device."""
