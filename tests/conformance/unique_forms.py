"""Some operators have several right answers. These functions map all of them to one."""

import torch


def _picked(position):
    """Of equal elements any may be named, so an index stands for the element that it picks.

    `position` is that of `dim` among the arguments after the input."""

    def form(results, sample):
        if isinstance(results, torch.Tensor) or sample.input.dim() == 0:
            return results
        values, indices = results
        dim = sample.args[position] if len(sample.args) > position else sample.kwargs.get("dim", -1)
        kept = indices if indices.dim() == sample.input.dim() else indices.unsqueeze(dim)
        return values, indices.shape, sample.input.gather(dim, kept)

    return form


def _top(results, sample):
    """With sorted=False the order is free too."""
    values, *rest = _picked(1)(results, sample)
    if sample.input.dim() == 0 or sample.args[3:] != (False,):
        return values, rest
    return [t.sort(sample.args[1]).values for t in (values, rest[1])]


def _order(indices, sample):
    """An unstable order stands for the elements in that order, and for naming each once."""
    if sample.kwargs.get("stable") or sample.input.dim() == 0:
        return indices
    dim = sample.args[0] if sample.args else sample.kwargs.get("dim", -1)
    return sample.input.gather(dim, indices), indices.sort(dim).values


def _recomposed(left, values, right):
    """Vectors have no fixed sign: what is fixed is their product, and that they are orthonormal."""
    k = values.shape[-1]
    product = (left[..., :k] * values.unsqueeze(-2)) @ right[..., :k].mH
    return values, product, left.mH @ left, right.mH @ right


def _eigh(results, _):
    values, vectors = results
    return _recomposed(vectors, values, vectors)


def in_order_of_eigenvalues(results):
    """Along a slanted line, so that a conjugate pair has an order too."""
    values = results if isinstance(results, torch.Tensor) else results[0]
    order = (values.real + 0.37 * values.imag).argsort(-1)
    if values is results:
        return values.gather(-1, order)
    return values.gather(-1, order), results[1].take_along_dim(order.unsqueeze(-2), -1)


def _eig(results, _):
    """A vector has no fixed phase."""
    values, vectors = in_order_of_eigenvalues(results)
    return values, vectors.abs(), (vectors * values.unsqueeze(-2)) @ vectors.inverse()


def _linalg_svd(results, _):
    left, values, right = results
    return _recomposed(left, values, right.mH)


# Each takes the results, on the CPU, and the sample.
UNIQUE_FORMS = {
    "argsort": _order,
    "kthvalue": _picked(1),
    "linalg.eig": _eig,
    "linalg.eigh": _eigh,
    "linalg.eigvals": lambda results, _: in_order_of_eigenvalues(results),
    "linalg.svd": _linalg_svd,
    "median": _picked(0),
    "mode": _picked(0),
    "nanmedian": _picked(0),
    "sort": lambda results, sample: (results[0], _order(results[1], sample)),
    "svd": lambda results, _: _recomposed(*results),
    "topk": _top,
}


# These may pick any of equal elements, and the gradient goes to the one that they pick.
BREAK_TIES_FREELY = {"kthvalue", "median", "mode", "msort", "nanmedian", "sort", "topk"}


def totals_by_value(gradient, elements):
    """The sum of the gradient over each set of equal elements."""
    values, sets = elements.detach().double().unique(return_inverse=True)
    terms = gradient.cpu().double().flatten()
    return torch.zeros_like(values).index_add_(0, sets.flatten(), terms).to(gradient.dtype)
