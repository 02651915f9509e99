import pytest
import torch
import torch.nn.functional as F


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_each_policy(dtype):
    full = torch.ones(8, 8, device="ocl")
    with torch.autocast("ocl", dtype=dtype):
        low = F.linear(full, full, full[0])
        assert low.dtype == dtype
        assert low.tolist() == [[9] * 8] * 8
        assert (low + low).dtype == dtype
        assert low.exp().dtype == torch.float32
        assert low.softmax(1).dtype == torch.float32
        assert low.sum(dtype=dtype).dtype == dtype
        assert torch.addcmul(low, low, full).dtype == torch.float32
        assert (full.cpu() @ full.cpu()).dtype == torch.float32
    assert (full @ full).dtype == torch.float32
