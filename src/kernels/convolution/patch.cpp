#include "kernels/convolution/patch.h"

#include "kernels/contraction/matrix.h"

namespace ocl::kernels {

using namespace ir;

Value Patch::offset(int down, int across) const {
  return corner_ + tensor_.stride(kY) * down + tensor_.stride(kX) * across;
}

Value Patch::contains(int down, int across) const {
  return is_inside({y_ + down, x_ + across}, {tensor_.sizes[kY], tensor_.sizes[kX]});
}

Value Patch::load(int down, int across) {
  const auto [entry, is_new] = loaded_.try_emplace({down, across});
  if (is_new)
    entry->second = load_or_zero(tensor_.buffer, offset(down, across), contains(down, across));
  return widen(entry->second);
}

void Patch::store(int down, int across, Value value) const {
  const Value at = offset(down, across);
  when(contains(down, across), [&] { tensor_.store(at, value); });
}

}  // namespace ocl::kernels
