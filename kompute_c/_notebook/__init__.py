"""What a person sees: reprs, profiles and the %%glsl magic."""
