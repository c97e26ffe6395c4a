"""Checks one step of training against PyTorch Geometric, from the same weights: python training_step.py

It prints the largest differences in the loss, the gradients and the weights after Adam's step.
"""

import numpy as np
import scipy.sparse as sp
import torch
from torch_geometric import nn
from torch_geometric.utils import from_scipy_sparse_matrix

from gspcli.core.networks.architecture import Architecture
from gspcli.core.networks.bases import LaplacianChoice, layer_bases
from gspcli.core.networks.models import NodeNetwork, initial_arrays
from gspcli.core.networks.objectives import Classification
from gspcli.core.networks.training import Adam

NODES, FEATURES, CLASSES = 300, 40, 5
PEERS = {
    "gcn": nn.GCNConv,
    "chebnet": lambda inputs, outputs: nn.ChebConv(inputs, outputs, K=3),
    "sgc": lambda inputs, outputs: nn.SGConv(inputs, outputs, K=2),
    "appnp": torch.nn.Linear,
}


def peer_layer(name, weights, bias):
    """Return PyG's layer with these arrays, and its own: the blocks of weights, and then the bias."""
    terms = 3 if name == "chebnet" else 1
    layer = PEERS[name](len(weights) // terms, len(bias))
    own = sorted(layer.parameters(), key=lambda parameter: -parameter.ndim)
    for parameter, array in zip(own, [*np.split(weights, terms), bias], strict=True):
        parameter.data = torch.tensor(array.T.copy())
    return layer, own


def differences(name, W, X, labels, random):
    architecture, examples = Architecture.parse(name), np.arange(0, NODES, 3)
    schedule, arrays = (
        architecture.schedule,
        initial_arrays(architecture, architecture.shapes(FEATURES, CLASSES), random),
    )
    layers, theirs = zip(*(peer_layer(name, *pair) for pair in zip(arrays["weights"], arrays["biases"])))
    edges, weights = from_scipy_sparse_matrix(W)
    x, graph = torch.tensor(X), (edges, weights.float())
    for index, layer in enumerate(layers):
        x = layer(x.relu() if index else x, *(() if name == "appnp" else graph))
    x = nn.APPNP(K=10, alpha=0.1)(x, *graph) if name == "appnp" else x
    their_loss = torch.nn.functional.cross_entropy(x[examples], torch.tensor(labels[examples]))
    their_loss.backward()
    others = [theirs[0][-1], *(parameter for own in theirs[1:] for parameter in own)]
    groups = [{"params": theirs[0][:-1], "weight_decay": schedule.weight_decay}, {"params": others}]
    torch.optim.Adam(groups, lr=schedule.learning_rate).step()

    network = NodeNetwork(architecture, arrays, layer_bases(architecture, W, LaplacianChoice(), []), [], X)
    loss, gradient = Classification(np.arange(CLASSES)).compute_loss(network.forward(examples), labels[examples])
    network.backward(gradient)
    Adam(network, schedule).step()

    slopes, values = [], []
    for mix, bias, own in zip(network.parameters["weights"], network.parameters["biases"], theirs):
        slopes.append(np.vstack([mix.gradient, bias.gradient]) - np.vstack([p.grad.numpy().T for p in own]))
        values.append(np.vstack([mix.value, bias.value]) - np.vstack([p.data.numpy().T for p in own]))
    return abs(loss - their_loss.item()), *(max(abs(part).max() for part in parts) for parts in (slopes, values))


if __name__ == "__main__":
    random = np.random.default_rng(0)
    upper = sp.triu(sp.random_array((NODES, NODES), density=0.05, rng=random), 1)
    features = random.standard_normal((NODES, FEATURES), np.float32)
    features.flags.writeable = False
    for model in PEERS:
        found = differences(model, (upper + upper.T).tocsr(), features, random.integers(0, CLASSES, NODES), random)
        print(f"{model:8} loss {found[0]:.1e}, gradients {found[1]:.1e}, weights {found[2]:.1e}")
        assert max(found[:2]) < 1e-6 and found[2] < 1e-4
