// Has all that version 2 of the module format adds.
util.global private @step = #stream.parameter.named<"model"::"step"> : tensor<2xf32>
util.global private mutable @total = dense<[1.0, 2.0]> : tensor<2xf32>
util.global private @squares : tensor<2xf32>

util.initializer {
  %first = util.global.load @total : tensor<2xf32>
  %squares = arith.mulf %first, %first : tensor<2xf32>
  util.global.store %squares, @squares : tensor<2xf32>
  util.return
}

// Adds the step to the total so many times, and gives the total plus its first squares.
func.func @advance(%times: index) -> tensor<2xf32> {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  scf.for %i = %zero to %times step %one {
    %step = util.global.load @step : tensor<2xf32>
    %old = util.global.load @total : tensor<2xf32>
    %new = arith.addf %old, %step : tensor<2xf32>
    util.global.store %new, @total : tensor<2xf32>
  }
  %total = util.global.load @total : tensor<2xf32>
  %squares = util.global.load @squares : tensor<2xf32>
  %sum = arith.addf %total, %squares : tensor<2xf32>
  return %sum : tensor<2xf32>
}

// Repeats the tensor until it has at least that many elements.
func.func @grow(%seed: tensor<?xf32>, %least: index) -> tensor<?xf32> {
  %zero = arith.constant 0 : index
  cf.br ^test(%seed : tensor<?xf32>)
^test(%x: tensor<?xf32>):
  %length = tensor.dim %x, %zero : tensor<?xf32>
  %is_short = arith.cmpi slt, %length, %least : index
  cf.cond_br %is_short, ^double, ^done
^double:
  %twice = tensor.concat dim(0) %x, %x : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  cf.br ^test(%twice : tensor<?xf32>)
^done:
  return %x : tensor<?xf32>
}
