"""The largest inputs that are taken. They lie well above real use, and larger ones are refused."""

MAX_CAMERAS = 64
MAX_DETECTIONS_A_VIEW = 200
MAX_JOINTS = 256
MAX_FRAMES = 10_000_000
MAX_TEXT_FILE_BYTES = 4 * 2**20
MAX_DURATION_S = 48 * 3600
MAX_PICTURE_SIDE_PX = 8192
MAX_SEGMENTS_A_CAMERA = 10_000
