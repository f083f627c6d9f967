"""The method of Y. Jiang's thesis (TU Delft, 2022). Equations are cited by its numbers."""
