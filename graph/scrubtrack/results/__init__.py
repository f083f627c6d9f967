"""Finished results: the one `Result` that every reader uses, and the index of them all."""
