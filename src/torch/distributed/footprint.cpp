#include "torch/distributed/footprint.h"

#include <ATen/EmptyTensor.h>

namespace ocl::aten {

Footprint::Footprint(c10d::OpType type, at::TensorList inputs, at::TensorList outputs)
    : type_(type) {
  add(inputs, /*is_written=*/false);
  add(outputs, /*is_written=*/true);
}

void Footprint::add(at::TensorList tensors, bool is_written) {
  for (const Tensor& tensor : tensors) {
    if (tensor.numel() == 0) continue;
    const runtime::Address begin = address_of(tensor);
    const size_t bytes =
        at::detail::computeStorageNbytes(tensor.sizes(), tensor.strides(), tensor.itemsize());
    ranges_.push_back({begin, begin + bytes, !tensor.is_non_overlapping_and_dense(), is_written});
  }
}

// A send or a receive may be matched only after later calls, so a needless wait for one could be a
// deadlock. Their ranges often interleave, as the edge columns of one matrix do.
bool Footprint::follows(const Footprint& earlier) const {
  const bool may_stay_open = c10d::isP2POp(earlier.type_);
  if (type_ == c10d::OpType::BARRIER) return !may_stay_open;
  const auto conflict = [&](const Range& a, const Range& b) {
    if (!a.is_written && !b.is_written) return false;
    if (may_stay_open && !b.is_written) return false;  // it has its copy before the next starts
    if (may_stay_open && (a.has_gaps || b.has_gaps)) return a.begin == b.begin;
    return a.begin < b.end && b.begin < a.end;
  };
  return std::ranges::find_first_of(ranges_, earlier.ranges_, conflict) != ranges_.end();
}

}  // namespace ocl::aten
