"""From tracks to answers: who was where, for how long, and in which posture."""
