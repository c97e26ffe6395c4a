"""`gspcli batch`: the same stages, over many files, in worker processes."""
