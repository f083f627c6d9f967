"""Tasks on this machine without Ray: for a debugger, a profiler or a box with a GPU."""
