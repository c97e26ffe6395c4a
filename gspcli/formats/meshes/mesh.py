"""The graph of a mesh, and the weights that its geometry gives."""

from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import coo_array

from gspcli.errors import InputError, option
from gspcli.formats.graphs.parsed_graph import EdgeColumn, ParsedGraph, describe_edges
from gspcli.formats.tables.numbers import Numbers
from gspcli.model.arrays import Array, Column, index_type, numbered
from gspcli.model.read_options import ReadOptions

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Mesh:
    """Vertices, and the polygons and lines that join them."""

    points: Array
    """A row of coordinates for each vertex."""
    corners: Array
    """The vertices of all faces, one face after another."""
    sizes: Array
    """How many corners each face has. A line is a face of two."""
    attributes: dict[str, Column] = field(default_factory=dict)
    first_index: int = 0
    """The number that the file gives to the first vertex."""


def mesh_graph(name: str, format: str, mesh: Mesh, options: ReadOptions) -> ParsedGraph:
    """Return each side once. Its `cotangent` weight or its `length` is computed only if it is asked for."""
    n, corners, sizes = len(mesh.points), mesh.corners, mesh.sizes[mesh.sizes > 0]
    known = (corners >= mesh.first_index) & (corners < n + mesh.first_index)
    if corners.dtype.kind == "f":
        known &= corners == np.floor(corners)
    if not known.all():
        raise InputError(f"{name}: a face has the vertex {corners[known.argmin()]:.15g}, and there are {n:,} vertices.")
    corners = corners.astype(index_type(n + 1)) - mesh.first_index
    following, ends = np.roll(corners, -1), np.cumsum(sizes)
    following[ends - 1] = corners[ends - sizes]

    wanted = (options.weight or options.distance or "").strip().lower()
    halves = (
        _half_cotangents(name, mesh.points, corners, sizes) if wanted == "cotangent" else np.ones(len(corners), bool)
    )
    pairs = np.minimum(corners, following), np.maximum(corners, following)
    sides = coo_array((halves, pairs), shape=(n, n)).tocsr().tocoo(copy=False)  # this adds up a side's two halves
    source, target = sides.coords
    numbers = {
        "cotangent": lambda: Numbers(np.where(abs(sides.data) < _ROUNDING, 0, sides.data)),  # opposite right angles
        "length": lambda: Numbers(np.linalg.norm(mesh.points[source] - mesh.points[target], axis=1)),
    }
    offered = [wanted] if wanted in numbers else list(numbers) if wanted else []
    nodes = numbered(n, mesh.first_index)
    return ParsedGraph(
        format,
        nodes,
        source,
        target,
        describe_edges(name, nodes, source, target),
        [EdgeColumn(key, numbers[key]) for key in offered],
        undirected=True,
        attributes=dict(zip("xyz", np.ascontiguousarray(mesh.points.T))) | mesh.attributes,
        unlabelled=True,
        point_cloud=not len(corners),
        signed_degrees=bool(options.weight) and wanted == "cotangent",
    )


def list_lengths(counts: Array, room: Array | int) -> Array:
    """Return the lengths that lists claim, as integers, once each is known to have room for its items."""
    if not ((counts >= 0) & (counts <= room) & (counts == np.floor(counts))).all():
        raise ValueError("a face has fewer vertices than it claims")
    return counts.astype(np.int64)


def item_places(starts: Array, lengths: Array, step: int = 1) -> Array:
    """Return the place of every item of lists that begin at `starts`, one list after another."""
    if len(lengths) and lengths.min() == lengths.max():
        return (starts[:, None] + step * np.arange(lengths[0])).ravel()
    return np.repeat(starts - step * (np.cumsum(lengths) - lengths), lengths) + step * np.arange(lengths.sum())


def _half_cotangents(name: str, points: Array, corners: Array, sizes: Array) -> Array:
    """Return ½·cot of the angle opposite the side from each corner to the next (Pinkall and Polthier, 1993)."""
    if (sizes != 3).any():
        raise InputError(
            f"{name} has faces that are not triangles. Triangulate it for {option('weight', 'cotangent')}."
        )
    a, b, c = (points[corners[k::3]] for k in range(3))
    ab, bc, ca = b - a, c - b, a - c
    dots = np.stack([np.einsum("ij,ij->i", u, v) for u, v in ((bc, ca), (ca, ab), (ab, bc))], axis=1)
    in_space = ((0, 0), (0, 3 - points.shape[1]))
    normals = np.cross(np.pad(ab, in_space), np.pad(bc, in_space))
    twice_area = np.sqrt(np.einsum("ij,ij->i", normals, normals))
    if not (twice_area > 0).all():
        face = int((twice_area > 0).argmin()) + 1
        raise InputError(f"{name}: face {face:,} has no area, so its angles have no cotangents. Remove such faces.")
    return (dots / (-2 * twice_area[:, None])).ravel()
