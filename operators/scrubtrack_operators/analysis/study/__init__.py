"""Many cases as one study: their measures, a summary by group, and who was left out."""
