"""Videos of a result: every camera's view with its poses, and the room in 3D."""
