"""Running outside programs, caching what they build, and loading native code."""
