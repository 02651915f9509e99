#include "torch/distributed/wire.h"

#include <bit>

namespace ocl::aten {

using c10d::ReduceOp;

void Wire::check(ScalarType type) const {
  TORCH_CHECK(!averages() || !isIntegralType(type, /*includeBool=*/true),
              "The ocl backend cannot average integers");
  TORCH_CHECK(!reduction_ || !isComplexType(type) || is(ReduceOp::SUM) || averages(),
              "The ocl backend can only add and average complex numbers");
  TORCH_CHECK(type != at::kUInt64 || !(is(ReduceOp::MIN) || is(ReduceOp::MAX)),
              "The ocl backend cannot compare uint64");
}

ReduceOp Wire::reduction() const {
  return averages() ? ReduceOp(ReduceOp::SUM) : reduction_.value_or(ReduceOp());
}

ScalarType Wire::type_for(ScalarType type) const {
  if (!reduction_) return type;
  switch (type) {
    case at::kHalf:
    case at::kBFloat16: {
      // The result is rounded once. Where that holds anyway, the traffic need not double.
      const bool rounds_once =
          is(ReduceOp::MIN) || is(ReduceOp::MAX) || (ranks_ <= 2 && !averages());
      return rounds_once ? type : at::kFloat;
    }
    case at::kComplexHalf: return at::kComplexFloat;
    case at::kBool:
    case at::kShort:
    case at::kUInt16: return at::kInt;
    case at::kUInt32:
    case at::kUInt64: return at::kLong;
    default: return isFloat8Type(type) ? at::kFloat : type;
  }
}

// Terms that are divided by this cannot add up to an overflow, and a power of two rounds none.
double Wire::headroom() const { return std::bit_ceil(static_cast<unsigned>(ranks_)); }

void Wire::before_sending(const Tensor& copy) const {
  if (averages()) for_gloo(copy).div_(headroom());
}

void Wire::after_receiving(const Tensor& copy) const {
  if (averages() && ranks_ != headroom()) for_gloo(copy).div_(ranks_ / headroom());
}

Tensor Wire::for_gloo(const Tensor& copy) const {
  if (!reduction_) return copy.unsqueeze(-1).view(at::kByte);
  return copy.is_complex() ? at::view_as_real(copy) : copy;
}

}  // namespace ocl::aten
