"""Small networks, trained many at a time: arrays in, predictions out.

    networks = train("lstm", inputs, targets, neurons=7, repeats=16, seed=0)
    networks.predict(inputs).mean(axis=0)

Inputs are (sequences, steps, inputs) and targets (sequences, steps), NaN where there is none.
"ann" is a ReLU layer with no memory; "rnn" (tanh), "lstm" and "gru" are Keras' cells, start each
sequence from a zero state, and learn by backpropagation through time. Nothing is scaled for you.
"""

from kingpost.nets.layout import CELLS, Cell
from kingpost.nets.networks import Networks, Training, epoch_cost, train

__all__ = ["CELLS", "Cell", "Networks", "Training", "epoch_cost", "train"]
