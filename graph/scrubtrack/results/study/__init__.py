"""What a study reads from OUT and from the user, and the folder that it writes."""
