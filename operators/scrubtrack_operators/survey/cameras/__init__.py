"""What the cameras saw at some moments, how far they agree, and how each is to be corrected."""
