import torch
from checks import check, check_against_float64, sample


def test_addr_ignores_an_addend_of_weight_zero():
    addend = torch.full((5, 7), torch.nan)
    check(lambda *t: torch.addr(*t, beta=0, alpha=2), addend, sample(5), sample(7))


def test_addbmm():
    arguments = sample(9), sample(3, 7, 11), sample(3, 11, 9)
    check_against_float64(lambda *t: torch.addbmm(*t, beta=0.5, alpha=2), *arguments)


def test_int_mm_sums_in_32_bits():
    a, b = (torch.randint(-128, 128, s, dtype=torch.int8) for s in ((17, 40), (40, 24)))
    check(torch._int_mm, a, b)


def test_cross_broadcasts():
    check(lambda a, b: torch.linalg.cross(a, b, dim=0), sample(3, 5), sample(3, 1))
