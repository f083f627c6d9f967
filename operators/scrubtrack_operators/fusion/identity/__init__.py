"""From any fusion method's tracks to people: one identity for each, over a whole recording."""
