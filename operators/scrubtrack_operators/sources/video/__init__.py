"""Pictures: video files, folders of images, and depth."""
