"""The mathematics, on CSR matrices and arrays: no files, no printing, no Typer."""
