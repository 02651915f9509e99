"""torch_ocl.Kernel"""

import pytest
import torch
from faults import run

import torch_ocl

AXPY = """
// kernel void axpy(int not_this_one) {
float scaled(global const float* x, float a0) { return a0 * x[get_global_id(0)]; }
kernel void other(global int* x) { if (x[0]) { x[1] = get_global_size(0); } }
__kernel void axpy(__global float* y, global const float* restrict x, /* a factor, */ float a0,
                   const int shift) {
  y[get_global_id(0)] += scaled(x, a0) + shift;
}
"""


@pytest.mark.parametrize(
    "text", [AXPY, "\ufeff" + AXPY.replace("\n", "\r\n")], ids=["plain", "windows"]
)
def test_views_and_numbers(text):
    y, x = torch.zeros(1000, device="ocl"), torch.arange(1000.0, device="ocl")
    version = y._version
    torch_ocl.Kernel(text, "axpy")(y[3:], x[5:], 0.5, -2, size=990)
    assert y.tolist() == [0] * 3 + [i / 2 - 2 for i in range(5, 995)] + [0] * 7
    assert (y._version, x._version) == (version + 1, 0)


def test_three_dimensions_and_local_memory():
    source = """
    kernel __attribute__((reqd_work_group_size(4, 2, 1)))
    void places(global long* out, uchar unit) {
      local int items[2][4];
      items[get_local_id(1)][get_local_id(0)] = 10 * get_global_id(1) + get_global_id(0);
      barrier(CLK_LOCAL_MEM_FENCE);
      size_t row = get_global_id(2) * get_global_size(1) + get_global_id(1);
      out[row * get_global_size(0) + get_global_id(0)] =
          unit * get_group_id(2) + items[1 - get_local_id(1)][get_local_id(0)];
    }"""
    out = torch.empty(3, 6, 8, dtype=torch.int64, device="ocl")
    torch_ocl.Kernel(source, "places")(out, 200, size=(8, 6, 3))
    z, y, x = torch.meshgrid(*map(torch.arange, out.shape), indexing="ij")
    assert torch.equal(out.cpu(), 200 * z + 10 * (y ^ 1) + x)


@pytest.mark.launches_nothing
def test_a_launch_in_pieces_is_one_range():
    code = """
        import torch_ocl
        body = "x[get_global_id(0)] = get_global_size(0) - get_global_id(0);"
        source = "kernel void f(global int* x) {" + body + "}"
        x = torch.zeros(1 << 20, dtype=torch.int32, device="ocl")
        torch_ocl.Kernel(source, "f")(x, size=len(x))
        assert torch.equal(x.cpu(), torch.arange(len(x), 0, -1).int())
    """
    run(code, TORCH_OCL_SPLIT_LAUNCHES=1)


def test_inside_a_compiled_custom_operator():
    axpy = torch_ocl.Kernel(AXPY, "axpy")

    @torch.library.custom_op("torch_ocl_tests::tripled", mutates_args=())
    def tripled(x: torch.Tensor) -> torch.Tensor:
        y = x.clone()
        axpy(y, x, 2, 0, size=x.numel())
        return y

    tripled.register_fake(torch.empty_like)
    compiled = torch.compile(lambda x: tripled(x + 1) - 1, fullgraph=True)
    assert compiled(torch.arange(3.0, device="ocl")).tolist() == [2, 5, 8]


def test_a_build_error_shows_the_users_line():
    kernel = torch_ocl.Kernel(AXPY.replace("+ shift", "+ shaft"), "axpy")
    x = torch.ones(4, device="ocl")
    with pytest.raises(RuntimeError, match=r"axpy:7:\d+:.*shaft"):
        kernel(x, x, 1, 1, size=4)


def test_bad_calls():
    kernel, x = torch_ocl.Kernel(AXPY, "axpy"), torch.ones(4, device="ocl")
    for arguments, options, message in [
        ((x, x, 1), {}, "takes 4 arguments"),
        ((x, x.half(), 1, 1), {}, "cannot take a tensor of torch.float16"),
        ((x, x.cpu(), 1, 1), {}, "needs a tensor on ocl"),
        ((x, x, 1, 1.5), {}, "cannot take a float"),
        ((x, x, 1, 2**31), {}, "cannot hold"),
        ((x, x, 1, 1), {"group_size": 3}, "not a multiple"),
        ((x, x, 1, 1), {"size": 2**20, "group_size": 2**20}, "at most"),
    ]:
        with pytest.raises((TypeError, ValueError, OverflowError, RuntimeError), match=message):
            kernel(*arguments, **{"size": 4} | options)
    assert x.tolist() == [1] * 4
    for source, name, message in [
        (AXPY, "scaled", "does not define"),
        (AXPY, 'a"b', "not the name"),
        ("kernel void f(local int* x) {}", "f", "must be global"),
    ]:
        with pytest.raises(ValueError, match=message):
            torch_ocl.Kernel(source, name)
