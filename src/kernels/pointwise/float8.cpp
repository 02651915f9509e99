#include "kernels/pointwise/float8.h"

#include "ir/small_floats.h"
#include "kernels/loops/map.h"

namespace ocl::kernels {

using namespace ir;

void convert_float8(const View& destination, std::optional<Float8> to, const View& source,
                    std::optional<Float8> from) {
  require<Unsupported>(!is_complex(source.dtype), "it cannot round complex numbers to float8");
  const Float8 out = to.value_or(Float8{});
  map(
      "float8_copy",
      [](Access out, Access in, const FloatFormat* to, bool saturates, const FloatFormat* from) {
        const Value x = from != nullptr ? from_small_float(in.load_exact(), *from)
                                        : cast(in.load_exact(), DType::F32);
        if (to == nullptr) return out.store(x);
        const auto round = saturates ? to_float8_saturating : ieee::narrow;
        out.store(round(x, *to, ieee::Rounding::NearestEven));
      },
      write(destination), read(source), launch::Constant{out.format}, out.saturates,
      launch::Constant{from.value_or(Float8{}).format});
}

}  // namespace ocl::kernels
