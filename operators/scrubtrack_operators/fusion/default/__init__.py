"""The default method: match, triangulate and track, then finish with the future in view."""
