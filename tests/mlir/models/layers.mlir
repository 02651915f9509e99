#same = affine_map<(i, j) -> (i, j)>
#rows = affine_map<(i, j) -> (i)>
func.func @main(%x: tensor<?x3x6x6xf32>, %w: tensor<4x3x3x3xf32>) -> (tensor<?x5xf32>, tensor<?xi64>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %n = tensor.dim %x, %c0 : tensor<?x3x6x6xf32>
  %padded = tensor.pad %x low[0, 0, 1, 1] high[0, 0, 1, 1] {
  ^bb0(%a: index, %b: index, %c: index, %d: index):
    tensor.yield %zero : f32
  } : tensor<?x3x6x6xf32> to tensor<?x3x8x8xf32>
  %e0 = tensor.empty(%n) : tensor<?x4x3x3xf32>
  %f0 = linalg.fill ins(%zero : f32) outs(%e0 : tensor<?x4x3x3xf32>) -> tensor<?x4x3x3xf32>
  %conv = linalg.conv_2d_nchw_fchw {strides = dense<2> : vector<2xi64>} ins(%padded, %w : tensor<?x3x8x8xf32>, tensor<4x3x3x3xf32>) outs(%f0 : tensor<?x4x3x3xf32>) -> tensor<?x4x3x3xf32>
  %window = tensor.empty() : tensor<3x3xf32>
  %e1 = tensor.empty(%n) : tensor<?x4x1x1xf32>
  %pooled = linalg.pooling_nchw_max ins(%conv, %window : tensor<?x4x3x3xf32>, tensor<3x3xf32>) outs(%e1 : tensor<?x4x1x1xf32>) -> tensor<?x4x1x1xf32>
  %flat = tensor.collapse_shape %pooled [[0], [1, 2, 3]] : tensor<?x4x1x1xf32> into tensor<?x4xf32>
  %levels = arith.constant dense<[[1, 2, 3, 4], [-1, 0, 7, 2], [3, 3, 1, 0], [-8, 1, 1, 1], [0, 5, 6, 7]]> : tensor<5x4xi4>
  %weight = arith.sitofp %levels : tensor<5x4xi4> to tensor<5x4xf32>
  %e2 = tensor.empty() : tensor<4x5xf32>
  %turned = linalg.transpose ins(%weight : tensor<5x4xf32>) outs(%e2 : tensor<4x5xf32>) permutation = [1, 0]
  %e3 = tensor.empty(%n) : tensor<?x5xf32>
  %sums = linalg.matmul ins(%flat, %turned : tensor<?x4xf32>, tensor<4x5xf32>) outs(%e3 : tensor<?x5xf32>) -> tensor<?x5xf32>
  %scores = linalg.softmax dimension(1) ins(%sums : tensor<?x5xf32>) outs(%e3 : tensor<?x5xf32>) -> tensor<?x5xf32>
  %e4 = tensor.empty(%n) : tensor<?xf32>
  %e5 = tensor.empty(%n) : tensor<?xi64>
  %best, %label = linalg.generic {indexing_maps = [#same, #rows, #rows], iterator_types = ["parallel", "reduction"]} ins(%scores : tensor<?x5xf32>) outs(%e4, %e5 : tensor<?xf32>, tensor<?xi64>) {
  ^bb0(%v: f32, %top: f32, %at: i64):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i64
    %larger = arith.maximumf %v, %top : f32
    %improves = arith.cmpf ogt, %v, %top : f32
    %found = arith.select %improves, %here, %at : i64
    linalg.yield %larger, %found : f32, i64
  } -> (tensor<?xf32>, tensor<?xi64>)
  return %scores, %label : tensor<?x5xf32>, tensor<?xi64>
}
