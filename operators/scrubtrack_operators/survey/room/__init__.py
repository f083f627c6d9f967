"""What users say about a room: where it ends, and what in it to ignore."""
