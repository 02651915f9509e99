import pytest
import torch
import torch.nn.functional as F
from checks import check, sample


@pytest.mark.parametrize("loss", [F.smooth_l1_loss, F.binary_cross_entropy])
def test_pointwise_losses(loss):
    x, target = torch.rand(64), torch.rand(64)
    x[:2] = torch.tensor([0.0, 1.0])
    check(lambda x: loss(x, target.to(x.device)), x, grad=True)


def test_a_probability_above_one_raises():
    x = torch.full((64,), 1.5, device="ocl")
    with pytest.raises(RuntimeError, match="binary_cross_entropy"):
        F.binary_cross_entropy(x, x / 2).cpu()


def test_nll_loss_of_images():
    target = torch.randint(3, (2, 4, 5))
    check(lambda x, t: F.nll_loss(x, t, ignore_index=1), sample(2, 3, 4, 5), target, grad=True)


def test_multilabel_margin_loss():
    target = torch.tensor([[3, 0, 3, -1, 1], [-1, 0, 0, 0, 0], [4, 3, 2, 1, 0]])
    check(F.multilabel_margin_loss, sample(3, 5), target, grad=True)


def test_ctc_loss():
    # Repeated labels, more states than a group has work-items, no labels, and too little time.
    durations, lengths = [9, 320, 5, 2], [4, 140, 0, 3]
    targets = torch.randint(1, 4, (sum(lengths),))

    def loss(x, targets):
        return F.ctc_loss(x, targets, durations, lengths, reduction="none", zero_infinity=True)

    # The gradient exponentiates sums near -400, whose last bit is 3e-5.
    check(loss, sample(320, 4, 4).log_softmax(2), targets, grad=True, atol=1e-3, rtol=1e-5)
