#include "kernels/quantized/few_rows.h"

#include "ir/c_math.h"
#include "ir/statements.h"

namespace ocl::kernels {

void redo_unless_finite(const QuantizedProduct::Staged& it, Value row, Value column, Value result,
                        const std::function<Value(Value k)>& activation) {
  using namespace ir;
  if (it.bits != 4) return;
  when(~math::is_finite(result), [&] {
    const auto add_term = [&](Value k, const Values& sum) {
      const Value pair = cast(load(it.weights, column * it.weight_stride + (k >> 1)), DType::I32);
      const Value level = select(eq(k & 1, 0), pair >> 4, pair & 15) - kInt4Centre;
      const Value scale = 2 * ((k >> it.log_group_size) * it.columns + column);
      const Value weight = mul_add(cast(level, DType::F32), widen(load(it.scales, scale)),
                                   widen(load(it.scales, scale + 1)));
      return Values{mul_add(activation(k), weight, sum[0])};
    };
    const Value sum = loop({0, it.depth}, {constant(DType::F32, 0)}, add_term)[0];
    store(it.out, row * it.columns + column, cast_like(sum, it.out));
  });
}

}  // namespace ocl::kernels
