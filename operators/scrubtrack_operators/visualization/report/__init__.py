"""Reports: HTML pages that hold all they need, and so open from disk with no network."""
