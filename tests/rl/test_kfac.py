import keras
import numpy as np
import pytest
import tensorflow as tf

from sc2agents.rl import kfac

RANDOM = np.random.default_rng(0)


def normal(*shape):
    return tf.constant(RANDOM.normal(size=shape), tf.float32)


def joined(kernel, bias):
    return np.append(kernel, bias)


@pytest.mark.parametrize("kernel_shape", [(3, 2), (2, 2, 3, 2)])
def test_preconditioning_equals_solving_with_the_kronecker_product(kernel_shape):
    inputs, outputs = normal(50, np.prod(kernel_shape[:-1]) + 1), normal(50, 2)
    a, g = (tf.matmul(rows, rows, transpose_a=True) / 50 for rows in (inputs, 3 * outputs))
    gradients = normal(*kernel_shape), normal(2)
    balance = np.sqrt((np.trace(a) / len(a)) / (np.trace(g) / len(g)))
    fisher = np.kron(a + 0.1 * balance * np.eye(len(a)), g + 0.1 / balance * np.eye(2))
    natural = kfac.preconditioned(*gradients, *kfac.damped_inverses(a, g, damping=0.01))
    assert natural[0].shape == kernel_shape
    np.testing.assert_allclose(
        joined(*natural), np.linalg.solve(fisher, joined(*gradients)), atol=1e-5
    )


def test_a_factor_kept_as_its_diagonal_acts_as_that_matrix():
    a, g, gradients = 1 + normal(4) ** 2, 1 + normal(2) ** 2, (normal(3, 2), normal(2))
    short = kfac.preconditioned(*gradients, *kfac.damped_inverses(a, g, 0.01))
    full = kfac.preconditioned(
        *gradients, *kfac.damped_inverses(*map(tf.linalg.diag, (a, g)), 0.01)
    )
    np.testing.assert_allclose(joined(*short), joined(*full), rtol=1e-5)


@pytest.mark.parametrize("kind", ["dense", "conv"])
def test_the_factors_give_the_fisher_matrix_when_output_gradients_are_independent(kind):
    samples = 20_000
    inputs = 1 + (normal(samples, 3) if kind == "dense" else normal(samples, 4, 4, 2))
    layer = keras.layers.Dense(2) if kind == "dense" else keras.layers.Conv2D(2, 3, 2, "same")
    at_outputs = normal(*layer(inputs).shape) * [1, 2]

    def gradient_of(sample):
        with tf.GradientTape() as tape:
            likelihood = tf.reduce_sum(layer(sample[0][None]) * sample[1])
        parts = tape.gradient(likelihood, [layer.kernel.value, layer.bias.value])
        return tf.concat([tf.reshape(part, [-1]) for part in parts], axis=0)

    each = tf.function(
        lambda: tf.map_fn(gradient_of, (inputs, at_outputs), fn_output_signature=tf.float32)
    )().numpy()
    fisher = each.T @ each / samples
    product = np.kron(kfac.input_factor(layer, inputs), kfac.output_factor(at_outputs, samples))
    assert np.linalg.norm(product - fisher) < 0.05 * np.linalg.norm(fisher)


def test_a_step_stays_within_the_trust_region():
    gradient, direction = [tf.constant([8.0, 0])], [tf.constant([1.0, 5])]  # d'Fd is 8.
    assert float(kfac.trusted_step_size(gradient, direction, 1.0, max_kl=1)) == 0.5
    assert float(kfac.trusted_step_size(gradient, direction, 0.25, max_kl=1)) == 0.25
