#include "kernels/attention/mask_window.h"

#include "kernels/loops/rows.h"

namespace ocl::kernels {
namespace {

using namespace ir;

constexpr size_t kBatch = 0;
constexpr size_t kHead = 1;
constexpr size_t kQuery = 2;
constexpr size_t kKey = 3;
constexpr int64_t kShortestWorthSearching = 256;

// With a mask for each head, the search would cost a good part of a pass.
bool is_worth_searching(const View& bias) {
  const auto is_long = [&](size_t dim) {
    return bias.sizes[dim] >= kShortestWorthSearching && bias.strides[dim] != 0;
  };
  return is_long(kQuery) && is_long(kKey) && (bias.sizes[kHead] == 1 || bias.strides[kHead] == 0);
}

Value shows(Value entry) {
  if (entry.dtype() == DType::Bool) return entry;
  return ~eq(entry, like(entry, Number::lowest(entry.dtype())));
}

}  // namespace

MaskWindow::MaskWindow(const std::optional<View>& bias) {
  if (!bias || !is_worth_searching(*bias)) return;
  View mask = bias->slice(kHead, 0, 1);
  if (mask.strides[kBatch] == 0) mask = mask.slice(kBatch, 0, 1);
  const View& window = memory_.emplace(mask.device, DType::I64, Dims{1, 1, 1, 2}).view();
  rows(
      "attention_window", DimSet().set(kBatch).set(kHead).set(kQuery).set(kKey),
      [](Row& row, Access ahead, Access behind, Access entry, Access query, Access key) {
        const Values most = row.reduce(kMax, [&] {
          const Value lead = select(shows(entry.load()), key.load() - query.load(), 0);
          return Values{max(lead, 0), max(-lead, 0)};
        });
        ahead.store(most[0]);
        behind.store(most[1]);
      },
      write(window.slice(kKey, 0, 1)), write(window.slice(kKey, 1, 1)), read(mask),
      coordinate(mask.sizes, kQuery), coordinate(mask.sizes, kKey));
}

std::optional<View> MaskWindow::view() const {
  return memory_ ? std::optional(memory_->view()) : std::nullopt;
}

}  // namespace ocl::kernels
