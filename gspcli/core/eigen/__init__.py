"""Eigenpairs of Laplacians. `spectrum.compute_spectrum` is the way in."""
