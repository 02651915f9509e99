"""Compiled code on devices that the test machine does not have."""

from faults import run


def test_a_held_row_computes_each_exponential_once():
    code = """
        def logits(scores, mask):
            return (scores * 0.125).masked_fill(mask > 1, -torch.inf)

        def total(*tensors):
            return (logits(*tensors) - logits(*tensors).amax(-1, True)).exp().sum(-1)

        tensors = torch.randn(4, 128, 512), torch.randn(512)
        for function in [total, lambda *tensors: logits(*tensors).softmax(-1)]:
            actual = torch.compile(function)(*(it.ocl() for it in tensors))
            torch.testing.assert_close(actual.cpu(), function(*tensors))
    """
    log = run(code, LAYER_DISGUISE="small", TORCH_OCL_LOG="source").err
    total, softmax = (it for it in log.split("source of ") if it.startswith("fused"))
    assert "for (" not in softmax[softmax.index("exp(") :].split("barrier")[0]
    assert softmax.count("exp(") == total.count("exp(") > 1
