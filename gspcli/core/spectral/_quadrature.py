"""The JIT kernel that turns Jacobi matrices into Gauss rules."""

from gspcli.model.arrays import Array
from gspcli.runtime.jit.primitives import sqrt

_MAX_SWEEPS = 60
_NEGLIGIBLE = 1e-16  # the matrices have a norm of about 1


def diagonalize_jacobi(diagonals: Array, off_diagonals: Array, first_entries: Array) -> None:
    """Diagonalise a tridiagonal matrix for each row by implicit QL, keeping only the eigenvectors' first entries.

    This takes O(m²) time and O(m) memory (Golub and Welsch, 1969). `diagonals` become the eigenvalues, unsorted.
    `off_diagonals` has the same shape, and is overwritten. Each row of `first_entries` starts as (1, 0, …, 0).
    """
    size = diagonals.shape[1]
    for row in range(diagonals.shape[0]):
        for start in range(size):
            for _ in range(_MAX_SWEEPS):
                stop = start
                while stop < size - 1 and abs(off_diagonals[row, stop]) > _NEGLIGIBLE:
                    stop += 1
                if stop == start:
                    break
                sweep_block(diagonals, off_diagonals, first_entries, row, start, stop)


def sweep_block(diagonals: Array, off_diagonals: Array, first_entries: Array, row: int, start: int, stop: int) -> None:
    """Apply one QL step with Wilkinson's shift to the unreduced block from `start` to `stop`, inclusive."""
    ratio = (diagonals[row, start + 1] - diagonals[row, start]) / (2 * off_diagonals[row, start])
    root = sqrt(ratio * ratio + 1)
    shift = diagonals[row, start] - off_diagonals[row, start] / (ratio + root if ratio >= 0 else ratio - root)
    pivot = diagonals[row, stop] - shift
    sine = cosine = 1.0
    correction = 0.0
    for index in range(stop - 1, start - 1, -1):
        bulge = sine * off_diagonals[row, index]
        coupling = cosine * off_diagonals[row, index]
        length = sqrt(bulge * bulge + pivot * pivot)
        off_diagonals[row, index + 1] = length
        if length == 0:  # the block has split here
            diagonals[row, index + 1] -= correction
            off_diagonals[row, stop] = 0
            return
        sine = bulge / length
        cosine = pivot / length
        entry = diagonals[row, index + 1] - correction
        rotated = (diagonals[row, index] - entry) * sine + 2 * cosine * coupling
        correction = sine * rotated
        diagonals[row, index + 1] = entry + correction
        pivot = cosine * rotated - coupling
        upper = first_entries[row, index + 1]
        first_entries[row, index + 1] = sine * first_entries[row, index] + cosine * upper
        first_entries[row, index] = cosine * first_entries[row, index] - sine * upper
    diagonals[row, start] -= correction
    off_diagonals[row, start] = pivot
    off_diagonals[row, stop] = 0
