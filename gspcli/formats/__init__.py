"""One module for each file format: bytes to arrays, and back."""
