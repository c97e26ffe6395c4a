"""Seeded property tests: how a table is ordered, labelled and saved does not change the result."""

import numpy as np
import pandas as pd
import pytest
from oracles import assert_close, random_graph

NODE_COUNT, STEP_COUNT = 9, 4
ID_SCHEMES = {
    "from 0": lambda index: index,
    "from 1": lambda index: index + 1,
    "sparse": lambda index: 400_009 - 37 * index,
    "padded": lambda index: f"{index + 1:03}",
    "text": lambda index: f"Site {chr(ord('A') + index)}é",
    "hashtags": lambda index: f"#tag{index}",
    "formulas": lambda index: f"={index}+x",
}
UNRELATED_COLUMNS = {
    "remark": lambda count, rng: rng.choice(["ok", "check again"], count),
    "comment": lambda count, rng: [None] * count,
    "record_id": lambda count, rng: rng.permutation(count) + 70_000,
}


class Variation:
    """Saves tables with random ids, order of rows and columns, file format, and an unrelated column."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        make_id = list(ID_SCHEMES.values())[seed % len(ID_SCHEMES)]
        self.ids = np.array([make_id(index) for index in self.rng.permutation(NODE_COUNT).tolist()], object)
        self.weights = random_graph(NODE_COUNT, seed)

    def save_table(self, stem, columns, unrelated=tuple(UNRELATED_COLUMNS)):
        table = pd.DataFrame(columns).infer_objects()
        name = self.rng.choice(unrelated)
        table[name] = UNRELATED_COLUMNS[name](len(table), self.rng)
        table = table.iloc[self.rng.permutation(len(table)), self.rng.permutation(table.shape[1])]
        path = f"{stem}.{self.rng.choice(['csv', 'xlsx', 'parquet'])}"
        has_index = bool(self.rng.integers(2))
        table = table.set_axis(np.arange(len(table)) + 1000 * has_index)
        if path.endswith("csv"):
            table.to_csv(path, index=has_index, quoting=int("#" in str(self.ids[0])))
        elif path.endswith("xlsx"):
            with pd.ExcelWriter(path) as writer:
                table.to_excel(writer, index=has_index)
                for cell in (cell for row in writer.sheets["Sheet1"] for cell in row if cell.data_type == "f"):
                    cell.data_type = "s"
        else:
            table.to_parquet(path)
        return path

    def save_graph(self):
        source, target = np.nonzero(np.triu(self.weights))
        names = [("source", "target"), ("From", "To"), ("node1", "node2"), ("src_id", "dst_id")][self.rng.integers(4)]
        weights = self.weights[source, target]
        return self.save_table("g", {names[0]: self.ids[source], names[1]: self.ids[target], "weight": weights})

    def compute_energy(self, signals):
        laplacian = np.diag(self.weights.sum(1)) - self.weights
        return np.einsum("ij,ij->j", signals, laplacian @ signals)


@pytest.fixture(params=range(14))
def variation(request):
    return Variation(request.param)


@pytest.mark.parametrize("option", ["-s {} --column level", "--node-table {} -a level"])
def test_node_signal(cli, variation, option):
    signal = variation.rng.normal(size=NODE_COUNT)
    columns = {"node": variation.ids, "level": signal, "rank": variation.rng.permutation(NODE_COUNT) + 1}
    line = f"energy {variation.save_graph()} {option.format(variation.save_table('x', columns))}"
    assert_close(cli.column(line, "dirichlet"), variation.compute_energy(signal[:, None]))


def test_long_table(cli, variation):
    signals = variation.rng.normal(size=(NODE_COUNT, STEP_COUNT))
    dates = pd.date_range("2023-12-30", periods=STEP_COUNT).strftime("%Y-%m-%d")
    columns = {"station": variation.ids.repeat(STEP_COUNT), "date": np.tile(dates, NODE_COUNT), "pm": signals.ravel()}
    line = f"energy {variation.save_graph()} -s {variation.save_table('x', columns)}"
    assert_close(cli.column(line, "dirichlet"), variation.compute_energy(signals))


def test_time_by_nodes(cli, variation):
    signals = variation.rng.normal(size=(NODE_COUNT, STEP_COUNT))
    columns = {"time": ["08:00", "08:05", "08:10", "08:15"], **dict(zip(map(str, variation.ids), signals))}
    rows = cli.rows(f"energy {variation.save_graph()} -s {variation.save_table('x', columns, ('remark', 'comment'))}")
    assert_close(
        [row["dirichlet"] for row in sorted(rows, key=lambda row: row["signal"])], variation.compute_energy(signals)
    )


def test_points(cli, variation):
    points = variation.rng.random((NODE_COUNT, 2))
    columns = {
        "id": variation.ids,
        "easting": points[:, 0],
        "northing": points[:, 1],
        "population": 1e5 * points[::-1, 0],
    }
    np.save("points.npy", points)
    expected = cli.array("knn points.npy -k 3")
    index_by_id = {str(node): index for index, node in enumerate(variation.ids)}
    actual = np.zeros_like(expected)
    for row in cli.rows(f"knn {variation.save_table('p', columns, ('remark', 'comment'))} -k 3"):
        actual[index_by_id[row["source"]], index_by_id[row["target"]]] = row["value"]
    assert_close(actual, expected)
