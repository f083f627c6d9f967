"""3D pose and identity of operating-room staff from calibrated multi-camera video."""
