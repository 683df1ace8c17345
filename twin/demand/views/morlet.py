"""A network with one layer of Morlet wavelets, trained by gradient descent with momentum. See docs/views.md."""

import math

import numpy as np

from simulator.arrays import Floats
from simulator.jit import compiled, entry

INPUTS, HIDDEN, OUTPUTS = 4, 7, 7
# A network is a row for each hidden node, holding these in turn after its input weights.
SHIFT, SCALE, OUTGOING = INPUTS, INPUTS + 1, INPUTS + 2
FREQUENCY = 1.75
EPOCHS, RATE, MOMENTUM, SMALL_ERROR, NARROWEST = 60, 0.05, 0.8, 1e-3, 0.2


def new_networks(count: int) -> Floats:
    """All start alike, so a video's forecast does not depend on its place in the file."""
    network = np.random.default_rng(0).normal(0, 0.1, (HIDDEN, OUTGOING + OUTPUTS))
    network[:, SHIFT], network[:, SCALE] = np.linspace(-1.5, 1.5, HIDDEN), 1
    return np.tile(network, (count, 1, 1))


@compiled
def _respond(network: Floats, inputs: Floats, nodes: Floats, outputs: Floats) -> None:
    """Fills `outputs`, and each row of `nodes` with the wavelet's argument, value and slope."""
    outputs[:] = 0
    for j in range(HIDDEN):
        net = -network[j, SHIFT]
        for i in range(INPUTS):
            net += network[j, i] * inputs[i]
        u = net / network[j, SCALE]
        bell, wave = math.exp(-u * u / 2), math.cos(FREQUENCY * u)
        nodes[j, 0], nodes[j, 1] = u, wave * bell
        nodes[j, 2] = -(FREQUENCY * math.sin(FREQUENCY * u) + u * wave) * bell
        for k in range(OUTPUTS):
            outputs[k] += network[j, OUTGOING + k] * nodes[j, 1]


@compiled
def error_and_gradient(
    network: Floats, inputs: Floats, targets: Floats, gradient: Floats, nodes: Floats, misses: Floats
) -> float:
    """Half the squared error a sample. `nodes` and `misses` are scratch space."""
    gradient[:] = 0
    error, samples = 0.0, len(inputs)
    for sample in range(samples):
        _respond(network, inputs[sample], nodes, misses)
        for k in range(OUTPUTS):
            misses[k] -= targets[sample, k]
            error += misses[k] ** 2 / (2 * samples)
            misses[k] /= samples
        for j in range(HIDDEN):
            blame = 0.0
            for k in range(OUTPUTS):
                gradient[j, OUTGOING + k] += misses[k] * nodes[j, 1]
                blame += misses[k] * network[j, OUTGOING + k]
            blame *= nodes[j, 2] / network[j, SCALE]
            for i in range(INPUTS):
                gradient[j, i] += blame * inputs[sample, i]
            gradient[j, SHIFT] -= blame
            gradient[j, SCALE] -= blame * nodes[j, 0]
    return error


@entry(allocates=True)
def train(networks: Floats, inputs: Floats, targets: Floats) -> None:
    """Train the networks, in place. `inputs` and `targets` are [video, sample, node]."""
    gradient, nodes, misses = np.empty(networks.shape[1:]), np.empty((HIDDEN, 3)), np.empty(OUTPUTS)
    for video in range(len(networks)):
        network, velocity = networks[video], np.zeros_like(gradient)
        for _ in range(EPOCHS):
            if error_and_gradient(network, inputs[video], targets[video], gradient, nodes, misses) < SMALL_ERROR:
                break
            for j in range(HIDDEN):
                for p in range(OUTGOING + OUTPUTS):
                    velocity[j, p] = MOMENTUM * velocity[j, p] - RATE * gradient[j, p]
                    network[j, p] += velocity[j, p]
                network[j, SCALE] = max(network[j, SCALE], NARROWEST)


@entry(allocates=True)
def respond(networks: Floats, inputs: Floats) -> Floats:
    outputs, nodes = np.empty((len(networks), OUTPUTS)), np.empty((HIDDEN, 3))
    for video in range(len(networks)):
        _respond(networks[video], inputs[video], nodes, outputs[video])
    return outputs
