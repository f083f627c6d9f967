"""The largest inputs that are taken. They lie well above real use, and larger ones are refused."""

MAX_CAMERAS = 64
MAX_DETECTIONS_A_VIEW = 200
MAX_JOINTS = 256
MAX_FRAMES = 10_000_000
MAX_TEXT_FILE_BYTES = 4 * 2**20
