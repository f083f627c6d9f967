"""People who were already found in 2D, by an earlier run or by another tool."""
