"""The values of MLIR's operations, against PyTorch on the CPU."""

import pytest
import torch
import torch.nn.functional as F
from mlir_text import call, check, dense, function, load

NAN = float("nan")


def generic(maps, kinds, operands, body):
    loops = ", ".join("ijk"[: len(kinds)])
    written = ", ".join(f"affine_map<({loops}) -> ({it})>" for it in maps)
    iterators = ", ".join('"parallel"' if it == "p" else '"reduction"' for it in kinds)
    return f"""linalg.generic {{indexing_maps = [{written}], iterator_types = [{iterators}]}}
        {operands} {{ {body} }}"""


def test_float16_rounds_after_each_operation(tmp_path):
    x = torch.tensor([1, 3, 2049, 60000], dtype=torch.float16)
    body = """%big = arith.constant dense<2048.0> : !a
        %sum = arith.addf %a, %big : !a
        %difference = arith.subf %sum, %big : !a
        %r = arith.addf %difference, %difference : !a"""
    assert check(tmp_path, body, [x], [((x + 2048) - 2048) * 2], rtol=0, atol=0) == 1


def test_a_rotary_table_is_evaluated_once(tmp_path):
    steps = generic(
        ["i"],
        "p",
        "outs(%empty : !a)",
        """^bb0(%out: f16):
        %i = linalg.index 0 : index
        %whole = arith.index_cast %i : index to i64
        %x = arith.sitofp %whole : i64 to f16
        %exponent = arith.divf %x, %length : f16
        %power = math.powf %base, %exponent : f16
        %speed = arith.divf %one, %power : f16
        linalg.yield %speed : f16""",
    )
    body = f"""%one = arith.constant 1.0 : f16
        %length = arith.constant 32.0 : f16
        %base = arith.constant 1.0e4 : f16
        %empty = tensor.empty() : !a
        %speeds = {steps} -> !a
        %r = arith.mulf %a, %speeds : !a"""
    expected = 1 / (10000 ** (torch.arange(32) / 32)).half()
    assert check(tmp_path, body, [torch.ones(32).half()], [expected], rtol=2**-10, atol=0) == 1


def test_integers_wrap_and_are_read_with_either_sign(tmp_path):
    a = torch.tensor([2**31 - 1, -7, 7, -(2**31)], dtype=torch.int32)
    b = torch.tensor([1, 2, -2, 3], dtype=torch.int32)
    body = """%sum = arith.addi %a, %b : !a
        %less = arith.cmpi slt, %sum, %a : !a
        %one = arith.extsi %less : tensor<4xi1> to !a
        %unsigned = arith.divui %a, %b : !a
        %down = arith.floordivsi %a, %b : !a
        %rest = arith.remsi %a, %b : !a
        %r = tensor.concat dim(0) %one, %unsigned, %down, %rest : (!a, !a, !a, !a) -> !r"""
    unsigned = (a.long() % 2**32 // (b.long() % 2**32)).int()
    check(tmp_path, body, [a, b], [torch.cat([-(a + b < a).int(), unsigned, a // b, a.fmod(b)])])


def test_cube_roots_and_rounding_away_from_zero(tmp_path):
    x = torch.tensor([-27, 0.125, 2.5, -0.5, 0.49999997, 0])
    body = """%r = math.cbrt %a : !a
        %s = math.round %a : !a"""
    roots = x.sign() * x.abs() ** (1 / 3)
    check(tmp_path, body, [x], [roots, torch.tensor([-27.0, 0, 3, -1, 0, 0])])


def test_widened_integers_compare_with_constants(tmp_path):
    x = torch.tensor([3, -1, 7], dtype=torch.int32)
    body = """%five = arith.constant dense<5> : !s
        %x = arith.extsi %a : !a to !s
        %y = arith.extsi %a : !a to !s
        %r = arith.cmpi slt, %x, %five : !s
        %s = arith.minsi %y, %five : !s"""
    check(tmp_path, body, [x], [x < 5, x.long().clamp(max=5)])


def test_a_hash_of_positions_wraps(tmp_path):
    hashed = generic(
        ["i"],
        "p",
        "outs(%a : !a)",
        """^bb0(%out: i64):
        %i = linalg.index 0 : index
        %x = arith.index_cast %i : index to i64
        %product = arith.muli %x, %factor : i64
        %high = arith.shrui %product, %shift : i64
        linalg.yield %high : i64""",
    )
    body = f"""%factor = arith.constant {2**62 + 1} : i64
        %shift = arith.constant 60 : i64
        %r = {hashed} -> !r"""
    check(tmp_path, body, [torch.arange(5)], [torch.tensor([0, 4, 8, 12, 0])])


def test_a_product_of_int4_weights_is_one_dispatch_with_its_epilogue(tmp_path):
    levels, scales = torch.randint(-8, 8, (24, 2, 32), dtype=torch.int8), torch.rand(24, 2)
    x = torch.randn(9, 64)
    decode = generic(
        ["i, j, k", "i, j", "i, j, k"],
        "ppp",
        "ins(%levels, %scales : tensor<24x2x32xi4>, tensor<24x2xf32>) outs(%empty : !wide)",
        """^bb0(%level: i4, %scale: f32, %out: f32):
        %number = arith.sitofp %level : i4 to f32
        %weight = arith.mulf %number, %scale : f32
        linalg.yield %weight : f32""",
    )
    body = f"""%levels = arith.constant dense<{levels.tolist()}> : tensor<24x2x32xi4>
        %scales = arith.constant {dense(scales)}
        %empty = tensor.empty() : !wide
        %wide = {decode} -> !wide
        %weight = tensor.collapse_shape %wide [[0], [1, 2]] : !wide into tensor<24x64xf32>
        %zeros = arith.constant dense<0.0> : !r
        %sums = linalg.matmul_transpose_b ins(%a, %weight : !a, tensor<24x64xf32>)
            outs(%zeros : !r) -> !r
        %r = arith.maximumf %sums, %zeros : !r"""
    expected = (x @ (levels * scales[..., None]).flatten(1).T).relu()
    alias = "!wide = tensor<24x2x32xf32>\n"
    assert check(tmp_path, body, [x], [expected], alias, rtol=1e-5, atol=1e-4) <= 2  # and packing


def test_a_padded_convolution_and_pooling(tmp_path):
    x, weight = torch.randn(2, 9, 9, 3), torch.randn(3, 3, 3, 4)
    body = """%zero = arith.constant 0.0 : f32
        %padded = tensor.pad %a low[0, 1, 1, 0] high[0, 1, 1, 0] {
        ^bb0(%n: index, %h: index, %w: index, %channel: index):
          tensor.yield %zero : f32
        } : !a to tensor<2x11x11x3xf32>
        %ones = arith.constant dense<1.0> : !r
        %r = linalg.conv_2d_nhwc_hwcf {strides = dense<2> : vector<2xi64>}
            ins(%padded, %b : tensor<2x11x11x3xf32>, !b) outs(%ones : !r) -> !r
        %window = tensor.empty() : tensor<3x2xf32>
        %lowest = arith.constant dense<0xFF800000> : !s
        %s = linalg.pooling_nhwc_max {strides = dense<[4, 3]> : vector<2xi64>}
            ins(%padded, %window : tensor<2x11x11x3xf32>, tensor<3x2xf32>)
            outs(%lowest : !s) -> !s"""
    planes = x.permute(0, 3, 1, 2)
    sums = F.conv2d(planes, weight.permute(3, 2, 0, 1), stride=2, padding=1) + 1
    pooled = F.max_pool2d(F.pad(planes, (1, 1, 1, 1)), (3, 2), (4, 3))
    check(tmp_path, body, [x, weight], [it.permute(0, 2, 3, 1) for it in (sums, pooled)])


def test_softmax_is_one_dispatch_at_any_size(tmp_path):
    body = "%r = linalg.softmax dimension(1) ins(%a : !a) outs(%a : !a) -> !a"
    module = load(tmp_path, function(body, ["tensor<?x?xf32>"], ["tensor<?x?xf32>"]))
    for shape in [(5, 37), (3, 41), (0, 4)]:
        x = torch.randn(shape) * 50
        torch.testing.assert_close(call(module, x), [x.softmax(1)])
    x = torch.randn(5, 37)
    assert check(tmp_path, body, [x], [x.softmax(1)]) == 1


def test_the_first_largest_element_is_found(tmp_path):
    x = torch.tensor([[1, 5, 5, 2], [3, 1, NAN, 9], [-torch.inf] * 4]).repeat(1, 20)
    search = generic(
        ["i, j", "i", "i"],
        "pr",
        "ins(%a : !a) outs(%lowest, %none : !r, !s)",
        """^bb0(%x: f32, %best: f32, %at: i64):
        %j = linalg.index 1 : index
        %here = arith.index_cast %j : index to i64
        %larger = arith.maximumf %x, %best : f32
        %improves = arith.cmpf ogt, %x, %best : f32
        %found = arith.select %improves, %here, %at : i64
        linalg.yield %larger, %found : f32, i64""",
    )
    body = f"""%lowest = arith.constant dense<0xFF800000> : !r
        %none = arith.constant dense<-1> : !s
        %r, %s = {search} -> (!r, !s)"""
    check(tmp_path, body, [x], [x.amax(1), torch.tensor([1, 0, -1])])


def test_slices_loops_and_branches(tmp_path):
    x = torch.arange(24, dtype=torch.int32).view(4, 6)
    body = """%c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %c3 = arith.constant 3 : index
        %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%state = %a) -> !a {
          %column = tensor.extract_slice %a[0, %i] [2, 1] [2, 1] : !a to tensor<2xi32>
          %next = tensor.insert_slice %column into %state[%i, 1] [1, 2] [1, 3]
              : tensor<2xi32> into !a
          %flag = tensor.extract %b[%i] : !b
          %chosen = scf.if %flag -> !a { scf.yield %next : !a } else { scf.yield %state : !a }
          scf.yield %chosen : !a
        }"""
    expected = x.clone()
    for i in (0, 2):
        expected[i, 1::3] = x[::2, i]
    check(tmp_path, body, [x, torch.tensor([True, False, True])], [expected])


def test_scan_and_sort(tmp_path):
    x, places = torch.randint(9, (3, 7), dtype=torch.int32), torch.arange(7).repeat(3, 1)
    body = """%last = tensor.empty() : tensor<3xi32>
        %r, %total = tm_tensor.scan dimension(1) inclusive(true) ins(%a : !a)
            outs(%a, %last : !a, tensor<3xi32>) {
        ^bb0(%x: i32, %y: i32):
          %sum = arith.addi %x, %y : i32
          tm_tensor.yield %sum : i32
        } -> !a, tensor<3xi32>
        %sorted, %s = tm_tensor.sort dimension(1) outs(%a, %b : !a, !b) {
        ^bb0(%x: i32, %y: i32, %i: i64, %j: i64):
          %first = arith.cmpi sge, %x, %y : i32
          tm_tensor.yield %first : i1
        } -> !a, !b"""
    order = x.argsort(dim=1, descending=True, stable=True)
    check(tmp_path, body, [x, places], [x.cumsum(1).int(), order])


def test_scatter_adds_and_reports_a_bad_index(tmp_path):
    inputs = [torch.tensor([1.0, 2, 4]), torch.tensor([[3], [0], [3]]).int(), torch.ones(5)]
    body = """%r = tm_tensor.scatter {dimension_map = array<i64: 0>} unique_indices(false)
            ins(%a, %b : !a, !b) outs(%c : !c) {
        ^bb0(%update: f32, %old: f32):
          %sum = arith.addf %update, %old : f32
          tm_tensor.yield %sum : f32
        } -> !r"""
    check(tmp_path, body, inputs, [torch.tensor([3.0, 1, 1, 6, 1])])
    module = load(tmp_path, function(body, inputs, [inputs[2]]))
    with pytest.raises(RuntimeError, match="index_is_out_of_range"):
        call(module, inputs[0], inputs[1] + 2, inputs[2])


def test_attention(tmp_path):
    inputs = [*torch.randn(3, 2, 4, 8), torch.ones(2, 4, 4, dtype=torch.bool).tril()]
    body = "%r = tm_tensor.attention ins(%a, %b, %c, %d : !a, !b, !c, !d) outs(%a : !r) -> !r"
    check(tmp_path, body, inputs, [F.scaled_dot_product_attention(*inputs)])


def test_globals_and_resources(tmp_path):
    values = torch.tensor([1.5, -2.0, 4.0])
    blob = "0x04000000" + values.numpy().tobytes().hex()
    prefix = f"""ml_program.global private @w(dense_resource<w> : tensor<3xf32>) : tensor<3xf32>
        {{-# dialect_resources: {{ builtin: {{ w: "{blob}" }} }} #-}}
        """
    body = "%w = ml_program.global_load_const @w : !a\n%r = arith.mulf %a, %w : !a"
    check(tmp_path, body, [values], [values**2], prefix)


def test_flow_dispatches_write_into_their_operands(tmp_path):
    x = torch.randn(3)
    binding = "!flow.dispatch.tensor<readwrite:tensor<3x2xf32>>"
    source = "!flow.dispatch.tensor<readonly:tensor<3xf32>>"
    prefix = f"""flow.executable private @outer {{ builtin.module {{
          func.func @inner(%in: {source}, %out: {binding}) {{
            %x = flow.dispatch.tensor.load %in, offsets = [0], sizes = [3], strides = [1]
                : {source} -> tensor<3xf32>
            flow.dispatch.tensor.store %x, %out, offsets = [0, 1], sizes = [3, 1], strides = [1, 1]
                : tensor<3xf32> -> {binding}
            return
          }} }} }}
        """
    body = """%five = arith.constant 5.0 : f32
        %fives = flow.tensor.splat %five : !r
        %r = flow.dispatch @outer::@inner(%a, %fives) : (!a, !r) -> %fives"""
    check(tmp_path, body, [x], [torch.stack([torch.full((3,), 5.0), x], 1)], prefix)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%r = linalg.unheard_of %a", r"test.mlir:4:6: in 'linalg.unheard_of'.*not supported"),
        ('%r = "some.thing"(%a) : (!a) -> !a', r"test.mlir:4:6: in 'some.thing'.*not supported"),
        ("%r = tensor.extract_slice %a[1] [4] [1] : !a to !a", "a slice leaves its tensor"),
        ("%r = func.call @main(%a) : (!a) -> !a", "recursive"),
        ("%r = arith.addi %a, %a : !a", "must be an integer"),
    ],
)
def test_refusals(tmp_path, body, message):
    with pytest.raises(RuntimeError, match=message):
        load(tmp_path, function(body, ["tensor<4xf32>"], ["tensor<4xf32>"]))


def test_dynamic_sizes_must_agree(tmp_path):
    vector = "tensor<?xf32>"
    module = load(tmp_path, function("%r = arith.addf %a, %b : !a", [vector] * 2, [vector]))
    with pytest.raises(RuntimeError, match=r"3xf32, 4xf32: sizes differ.*test.mlir:5"):
        call(module, torch.ones(3), torch.ones(4))
