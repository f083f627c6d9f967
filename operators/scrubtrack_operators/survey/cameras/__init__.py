"""Each camera checked against the others, and corrected, from the people that they see."""
