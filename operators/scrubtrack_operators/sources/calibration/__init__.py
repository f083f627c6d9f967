"""Calibration files as other tools write them.

`documents` parses a file into `Node`s, the format's module turns those into `Draft`s in our
convention, and `assembly` checks them and makes a rig. `formats` holds the table of formats.
"""
