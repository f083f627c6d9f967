"""The first pass: match, triangulate and track, one frame at a time."""
