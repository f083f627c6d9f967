"""What scrubtrack computes. Nothing here knows of Ray or of where it runs."""
