util.global private @scale = dense<2.0> : tensor<3xf32>
flow.executable private @outer { builtin.module {
  func.func @inner(%in: !flow.dispatch.tensor<readonly:tensor<3xf32>>, %out: !flow.dispatch.tensor<readwrite:tensor<3x2xf32>>) {
    %x = flow.dispatch.tensor.load %in, offsets = [0], sizes = [3], strides = [1] : !flow.dispatch.tensor<readonly:tensor<3xf32>> -> tensor<3xf32>
    flow.dispatch.tensor.store %x, %out, offsets = [0, 1], sizes = [3, 1], strides = [1, 1] : tensor<3xf32> -> !flow.dispatch.tensor<readwrite:tensor<3x2xf32>>
    return
  }
} }
func.func @main(%a: tensor<3xf32>) -> tensor<3x2xf32> {
  %five = arith.constant 5.0 : f32
  %scale = util.global.load @scale : tensor<3xf32>
  %hidden = util.optimization_barrier %scale : tensor<3xf32>
  %b = "arith.mulf"(%a, %hidden) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  check.expect_almost_eq_const(%hidden, dense<2.0> : tensor<3xf32>) : tensor<3xf32>
  %fives = flow.tensor.splat %five : tensor<3x2xf32>
  %r = flow.dispatch @outer::@inner(%b, %fives) : (tensor<3xf32>, tensor<3x2xf32>) -> %fives
  return %r : tensor<3x2xf32>
}
