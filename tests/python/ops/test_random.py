import math

import pytest
import scipy.stats
import torch
import torch.nn.functional as F
from checks import FLOATS

COUNT = 200_000


def assert_distributed_as(values, distribution):
    """Kolmogorov and Smirnov's test, at a level of one in a thousand."""
    ordered = values.cpu().double().sort().values
    distance = (distribution.cdf(ordered) - torch.linspace(0, 1, len(ordered))).abs().max()
    assert distance < 1.95 / math.sqrt(len(ordered))


def empty(dtype=torch.float32):
    return torch.empty(COUNT, dtype=dtype, device="ocl")


def test_continuous_distributions():
    assert_distributed_as(empty().uniform_(-1, 3), torch.distributions.Uniform(-1, 3))
    assert_distributed_as(empty().normal_(2, 3), torch.distributions.Normal(2, 3))
    assert_distributed_as(empty().exponential_(2), torch.distributions.Exponential(2))
    assert_distributed_as(empty().cauchy_(1, 2), torch.distributions.Cauchy(1, 2))


def full(value):
    return empty().fill_(value)


@pytest.mark.parametrize("shape", [0.2, 1, 7.5, 1e5])
def test_gamma(shape):
    assert_distributed_as(torch._standard_gamma(full(shape)), torch.distributions.Gamma(shape, 1))


def test_gamma_gradient_keeps_the_quantile():
    shapes = torch.logspace(-1, 3, 9, dtype=torch.float64).repeat(5)
    chances = torch.tensor([0.001, 0.3, 0.5, 0.8, 0.999]).repeat_interleave(9)
    below, x, above = (
        torch.tensor(scipy.stats.gamma.ppf(chances, shapes * factor))
        for factor in (1 - 1e-6, 1, 1 + 1e-6)
    )
    actual = torch._standard_gamma_grad(shapes.float().to("ocl"), x.float().to("ocl"))
    expected = (above - below) / (2e-6 * shapes)
    torch.testing.assert_close(actual.cpu().double(), expected, rtol=1e-4, atol=0)


def assert_counted_as(values, distribution):
    counts, repeats = values.cpu().unique(return_counts=True)
    distance = repeats.cumsum(0) / COUNT - torch.tensor(distribution.cdf(counts))
    assert distance.abs().max() < 1.95 / math.sqrt(COUNT)


@pytest.mark.parametrize("rate", [0, 0.3, 9.9, 10, 1e6])
def test_poisson(rate):
    assert_counted_as(torch.poisson(full(rate)), scipy.stats.poisson(rate))


@pytest.mark.parametrize(("n", "p"), [(0, 0.5), (7, 0), (7, 1), (20, 0.7), (21, 0.5), (10**6, 0.9)])
def test_binomial(n, p):
    assert_counted_as(torch.binomial(full(n), full(p)), scipy.stats.binom(n, p))


@pytest.mark.parametrize("dtype", FLOATS)
def test_uniform_never_reaches_its_upper_bound(dtype):
    values = empty(dtype).uniform_().cpu()
    assert 0 <= values.min() < 0.001
    assert 0.99 < values.max() < 1


def test_integers_cover_their_range_evenly():
    counts = (empty(torch.int64).random_(-3, 4).cpu() + 3).bincount()
    torch.testing.assert_close(counts / COUNT, torch.full((7,), 1 / 7), atol=0.004, rtol=0)


def test_bernoulli():
    assert empty().bernoulli_(0.3).mean().item() == pytest.approx(0.3, abs=0.005)
    chances = torch.tensor([0, 0.25, 1], device="ocl")
    means = torch.bernoulli(chances.expand(COUNT, 3)).mean(0).tolist()
    assert means == [0, pytest.approx(0.25, abs=0.005), 1]


def test_dropout_uses_one_mask_both_ways():
    x = torch.ones(400, 500, device="ocl").t().requires_grad_()
    y = F.dropout(x, 0.2)
    y.sum().backward()
    assert y.cpu().unique().tolist() == [0, 1.25]
    assert y.mean().item() == pytest.approx(1, abs=0.005)
    assert torch.equal(x.grad, y)


def test_randperm():
    order = torch.randperm(1000, device="ocl").cpu()
    assert torch.equal(order.sort().values, torch.arange(1000))
    assert (order == torch.arange(1000)).sum() < 10


def test_multinomial():
    weights = torch.tensor([1.0, 0, 3], device="ocl").expand(COUNT, 3)
    shares = (weights.multinomial(1).cpu().flatten().bincount() / COUNT).tolist()
    assert shares == [pytest.approx(0.25, abs=0.005), 0, pytest.approx(0.75, abs=0.005)]
    assert weights[:9].multinomial(2).cpu().sort().values.tolist() == [[0, 2]] * 9
    with pytest.raises(RuntimeError, match=r"multinomial: .* not allowed"):
        (-weights[0]).multinomial(1).cpu()


def test_multinomial_with_replacement_never_draws_a_weight_of_zero():
    weights = torch.rand(3000) * (torch.arange(3000) % 3 == 1)
    drawn = weights.to("ocl").multinomial(COUNT, replacement=True).cpu()
    assert (weights[drawn] > 0).all()
    shares = (weights.double() / weights.double().sum()).numpy()
    assert_counted_as(drawn, scipy.stats.rv_discrete(values=(range(3000), shares)))


def test_filling_a_view_leaves_the_rest_alone():
    whole = torch.zeros(6, 10, device="ocl")
    whole[1:, ::2].uniform_(1, 2)
    assert whole[1:, ::2].min() >= 1
    assert (whole != 0).sum() == 25


def test_streams_follow_the_seed_and_do_not_repeat():
    torch.manual_seed(7)
    state = torch.ocl.get_rng_state()
    first, second = empty().uniform_().cpu(), empty().uniform_().cpu()
    assert (first == second).sum() < 5
    torch.ocl.set_rng_state(state)
    assert torch.equal(empty().uniform_().cpu(), first)
    own = torch.Generator("ocl").manual_seed(7)
    unaligned = torch.empty(102, device="ocl")[1:]
    assert torch.equal(unaligned.uniform_(generator=own).cpu(), first[:101])


def test_a_seed_gives_philox_on_every_device():
    # Random123's known answer for a counter and a key of zero.
    words = torch.tensor([0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8])
    torch.ocl.manual_seed(0)
    assert torch.equal(torch.rand(4, device="ocl").cpu(), (words >> 8) / 2**24)


def test_saved_state_is_seed_then_offset():
    torch.ocl.manual_seed(5)
    torch.rand(1, device="ocl")
    assert torch.ocl.get_rng_state().view(torch.int64).tolist() == [5, 1]
