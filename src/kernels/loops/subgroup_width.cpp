#include "kernels/loops/subgroup_width.h"

#include <bit>

#include "ir/statements.h"
#include "ir/subgroups.h"
#include "kernels/loops/walk.h"

namespace ocl::kernels {
namespace {

using namespace ir;

// Each work-item stores its own number as each partner has it.
bool shuffles_are_right(int device, launch::Feature /*feature*/, DType /*dtype*/) {
  launch::Launcher& launcher = launch::launcher(device);
  const int items = group_size_for(launcher.target());
  const int masks = std::countr_zero<unsigned>(std::min(launcher.target().subgroup_width, items));
  const Scratch out(device, DType::I32, {masks, items});
  constexpr auto kStorePartners = [](Kernel& kernel, Value out, int masks) {
    for (int bit = 0; bit < masks; ++bit) {
      store(out, local_id() + bit * kernel.group_size, shuffle_xor(local_id(), 1 << bit));
    }
  };
  launcher.run("self_test", {1, items},
               launch::with(kStorePartners, out.view().buffer(), launch::Constant{masks}));
  std::vector<int32_t> partners(out.view().count());
  launcher.download(partners.data(), out.view().address, partners.size() * sizeof(int32_t));
  for (int i = 0; i < masks * items; ++i) {
    if (partners[i] != (i % items ^ 1 << i / items)) return false;
  }
  return true;
}

std::string subgroup_claim(const Target& target, launch::Feature /*feature*/, DType /*dtype*/) {
  return text("dialect {}, width {}", static_cast<int>(target.dialect), target.subgroup_width);
}

}  // namespace

int tested_subgroup_width(int device) {
  launch::Launcher& launcher = launch::launcher(device);
  const int width = launcher.target().subgroup_width;
  const bool passes = width > 0 && launcher.passes({launch::Feature::Subgroups, DType::F32,
                                                    subgroup_claim, shuffles_are_right});
  return passes ? width : 0;
}

}  // namespace ocl::kernels
