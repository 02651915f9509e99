func.func private @scaled(%x: f16, %n: i32) -> f16 {
  %wide = arith.extf %x : f16 to f32
  %power = math.fpowi %wide, %n : f32, i32
  %small = arith.truncf %power toward_zero : f32 to f8E4M3FN
  %y = arith.extf %small : f8E4M3FN to f16
  return %y : f16
}
func.func @main(%t: tensor<4x6xf16>, %at: index, %n: i32) -> (tensor<4x6xf16>, tensor<8xf16>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %seven = arith.constant 7 : i32
  %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%state = %t) -> tensor<4x6xf16> {
    %j = affine.apply affine_map<(d)[s] -> ((d * 2 + s) mod 6)>(%i)[%at]
    %x = tensor.extract %state[%i, %j] : tensor<4x6xf16>
    %rest = arith.remsi %seven, %n : i32
    %y = func.call @scaled(%x, %rest) : (f16, i32) -> f16
    %is_less = arith.cmpf olt, %y, %x : f16
    %next = scf.if %is_less -> tensor<4x6xf16> {
      %put = tensor.insert %y into %state[%at, %i] : tensor<4x6xf16>
      scf.yield %put : tensor<4x6xf16>
    } else {
      %column = tensor.extract_slice %t[0, %at] [2, 1] [2, 1] : tensor<4x6xf16> to tensor<2xf16>
      %moved = tensor.insert_slice %column into %state[%i, 1] [1, 2] [1, 3] : tensor<2xf16> into tensor<4x6xf16>
      scf.yield %moved : tensor<4x6xf16>
    }
    scf.yield %next : tensor<4x6xf16>
  }
  %steps = scf.while (%k = %c0) : (index) -> index {
    %more = arith.cmpi ult, %k, %c3 : index
    scf.condition(%more) %k : index
  } do {
  ^bb0(%k: index):
    %after = arith.addi %k, %c1 : index
    scf.yield %after : index
  }
  %fits = arith.cmpi sle, %at, %steps : index
  cf.assert %fits, "it fits"
  %part = tensor.generate {
  ^bb0(%i: index):
    %x = tensor.extract %r[%i, %steps] : tensor<4x6xf16>
    %y = math.fma %x, %x, %x : f16
    tensor.yield %y : f16
  } : tensor<4xf16>
  %both = tensor.concat dim(0) %part, %part : (tensor<4xf16>, tensor<4xf16>) -> tensor<8xf16>
  return %r, %both : tensor<4x6xf16>, tensor<8xf16>
}
