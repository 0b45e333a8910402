import numpy as np
import pytest
import torch
from torch import distributions as reference

from rlbench.policies.distributions import Bernoullis, Categoricals, Gaussian, SquashedGaussian

OUTPUTS = np.array([0.5, -1.0, 1.5, 0.0, 0.3], np.float32)
LOG_STD = np.array([0.0, -1.0, 0.5, -0.3, 0.1], np.float32)


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def test_choices_and_bits_are_drawn_as_often_as_their_probabilities_say():
    outputs, logits = np.tile(OUTPUTS, (50_000, 1)), torch.tensor(OUTPUTS)
    softmaxes = torch.cat([part.softmax(0) for part in logits.split([3, 2])])
    for distribution, expected in (
        (Categoricals([3, 2]), softmaxes),
        (Bernoullis(), logits.sigmoid()),
    ):
        shares = distribution.draw(outputs, noise(50_000, 5)).mean(0)
        np.testing.assert_allclose(shares, expected, atol=0.008)


def test_zero_noise_gives_the_likeliest_action():
    outputs, zeros = OUTPUTS[None], np.zeros((1, 5), np.float32)
    assert Categoricals([3, 2]).draw(outputs, zeros).tolist() == [[0, 0, 1, 0, 1]]
    assert Bernoullis().draw(outputs, zeros).tolist() == [[1, 0, 1, 0, 1]]
    assert (Gaussian(LOG_STD).draw(outputs, zeros) == outputs).all()


@pytest.mark.parametrize("kind", ["gaussian", "categorical", "bernoulli"])
def test_arrays_and_tensors_give_the_scores_of_torchs_own_distributions(kind):
    outputs = 2 * noise(6, 3, 5)
    logits, log_std = (torch.tensor(own) for own in (outputs, LOG_STD))
    ours, on_tensors, theirs = {
        "gaussian": (Gaussian(LOG_STD), Gaussian(log_std), reference.Normal(logits, log_std.exp())),
        "categorical": (*[Categoricals([5])] * 2, reference.OneHotCategorical(logits=logits)),
        "bernoulli": (*[Bernoullis()] * 2, reference.Bernoulli(logits=logits)),
    }[kind]
    theirs = reference.Independent(theirs, int(kind != "categorical"))
    drawn = ours.draw(outputs, noise(6, 3, 5)[::-1])
    expected = theirs.log_prob(torch.tensor(drawn)), theirs.entropy()

    log_probs, entropies = on_tensors.score_tensors(logits, torch.tensor(drawn))
    torch.testing.assert_close((log_probs, entropies), expected)
    torch.testing.assert_close(torch.tensor(ours.log_probs(outputs, drawn)), expected[0])


def test_the_squashed_gaussian_has_the_density_of_a_tanh_of_a_normal():
    outputs, normals, ours = noise(7, 4) / 2, noise(7, 2), SquashedGaussian(2)
    actions, log_probs = ours.draw_tensors(torch.tensor(outputs), torch.tensor(normals))
    np.testing.assert_allclose(actions, np.tanh(ours.draw(outputs, normals)), atol=1e-6)
    normal = reference.Normal(torch.tensor(outputs[:, :2]), torch.tensor(outputs[:, 2:] - 1).exp())
    theirs = reference.TransformedDistribution(normal, reference.TanhTransform())
    np.testing.assert_allclose(log_probs, theirs.log_prob(actions).sum(1), atol=1e-4)
