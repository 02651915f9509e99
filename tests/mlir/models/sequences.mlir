ml_program.global private @bias(dense<[1.0, 2.0, 0x7FC00001]> : tensor<3xf32>) : tensor<3xf32>
func.func @main(%x: tensor<3x8xf32>, %places: tensor<3x1xi32>) -> (tensor<3x8xf32>, tensor<3xf32>, tensor<24xi32>) {
  %bias = ml_program.global_load_const @bias : tensor<3xf32>
  %wide = linalg.broadcast ins(%bias : tensor<3xf32>) outs(%x : tensor<3x8xf32>) dimensions = [1]
  %sum = linalg.map { arith.addf } ins(%x, %wide : tensor<3x8xf32>, tensor<3x8xf32>) outs(%x : tensor<3x8xf32>)
  %running, %total = tm_tensor.scan dimension(1) inclusive(true) ins(%sum : tensor<3x8xf32>) outs(%x, %bias : tensor<3x8xf32>, tensor<3xf32>) {
  ^bb0(%a: f32, %b: f32):
    %c = arith.maximumf %a, %b : f32
    tm_tensor.yield %c : f32
  } -> tensor<3x8xf32>, tensor<3xf32>
  %sorted = tm_tensor.sort dimension(1) outs(%running : tensor<3x8xf32>) {
  ^bb0(%a: f32, %b: f32):
    %first = arith.cmpf ogt, %a, %b : f32
    tm_tensor.yield %first : i1
  } -> tensor<3x8xf32>
  %least = linalg.reduce { arith.minnumf } ins(%sorted : tensor<3x8xf32>) outs(%total : tensor<3xf32>) dimensions = [1]
  %spread = tm_tensor.scatter {dimension_map = array<i64: 0>} unique_indices(false) ins(%least, %places : tensor<3xf32>, tensor<3x1xi32>) outs(%bias : tensor<3xf32>) {
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    tm_tensor.yield %c : f32
  } -> tensor<3xf32>
  %seen = tm_tensor.attention ins(%x, %sorted, %sum : tensor<3x8xf32>, tensor<3x8xf32>, tensor<3x8xf32>) outs(%x : tensor<3x8xf32>) -> tensor<3x8xf32>
  %empty = tensor.empty() : tensor<2x3x4xf32>
  %tiles = linalg.pack %seen outer_dims_perm = [1, 0] inner_dims_pos = [1] inner_tiles = [4] into %empty : tensor<3x8xf32> -> tensor<2x3x4xf32>
  %turned = tensor.empty() : tensor<8x3xf32>
  %back = linalg.unpack %tiles inner_dims_pos = [0] inner_tiles = [4] into %turned : tensor<2x3x4xf32> -> tensor<8x3xf32>
  %length = arith.constant 24 : i64
  %shape = tensor.from_elements %length : tensor<1xi64>
  %flat = tensor.reshape %back(%shape) : (tensor<8x3xf32>, tensor<1xi64>) -> tensor<24xf32>
  %bits = tensor.bitcast %flat : tensor<24xf32> to tensor<24xi32>
  %rows = tensor.expand_shape %flat [[0, 1]] output_shape [3, 8] : tensor<24xf32> into tensor<3x8xf32>
  %ratio = linalg.div ins(%bits, %bits : tensor<24xi32>, tensor<24xi32>) outs(%bits : tensor<24xi32>) -> tensor<24xi32>
  return %rows, %spread, %ratio : tensor<3x8xf32>, tensor<3xf32>, tensor<24xi32>
}
