"""Keras 3 finds its back end and runs a layer."""

import keras

keras.layers.Dense(1)(keras.ops.ones((1, 2)))
