"""The roles of rows, columns and axes in an input file. `resolver` decides each one from its candidates."""
