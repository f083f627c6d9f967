"""The second pass: link, filter and smooth, with the whole recording in view."""
