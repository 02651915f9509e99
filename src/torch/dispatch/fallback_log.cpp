#include "torch/dispatch/fallback_log.h"

#include <c10/util/Exception.h>

#include <mutex>

#include "support/options.h"

namespace ocl::aten {
namespace {

std::mutex mutex;
std::map<std::string, int64_t> counts;

int64_t count(const std::string& operator_name) {
  const std::lock_guard lock(mutex);
  return ++counts[operator_name];
}

}  // namespace

void record_fallback(const std::string& operator_name, std::string_view reason) {
  const FallbackMode mode = options::fallback_mode();
  TORCH_CHECK_NOT_IMPLEMENTED(mode != FallbackMode::Error, operator_name,
                              " would run on the CPU, because ", reason,
                              ". TORCH_OCL_FALLBACK=error forbids that.");
  if (count(operator_name) == 1 && mode == FallbackMode::Warn) {
    TORCH_WARN(
        operator_name, " runs on the CPU, because ", reason,
        ". torch.ocl.fallback_counts() counts such calls, and TORCH_OCL_FALLBACK=quiet hides "
        "this warning.");
  }
}

std::map<std::string, int64_t> fallback_counts() {
  const std::lock_guard lock(mutex);
  return counts;
}

}  // namespace ocl::aten
