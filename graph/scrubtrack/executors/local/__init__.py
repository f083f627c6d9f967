"""Tasks in the calling process, for a debugger, a profiler or a machine without Ray."""
