#include "launch/tested_target.h"

#include <future>

#include "launch/disk_cache.h"
#include "launch/probe.h"
#include "runtime/backlog.h"
#include "runtime/device.h"
#include "support/error.h"
#include "support/log.h"

namespace ocl::launch {
namespace {

thread_local bool is_testing_thread = false;

constexpr std::string_view kPassed = "passed";
constexpr const char* kFeatureNames[] = {"subgroup shuffles", "matrix instructions",
                                         "wgmma instructions", "float16 arithmetic",
                                         "packed dot products"};

// A new thread has the default stream, records no replay, and has no errors waiting for it.
std::string run_in_own_thread(const SelfTest& test, int device) {
  const auto run = [&]() -> std::string {
    is_testing_thread = true;
    const runtime::backlog::OutOfTurn its_starter_waits;
    try {
      return std::string(test.is_right(device, test.feature, test.dtype) ? kPassed
                                                                         : "a wrong result");
    } catch (const Unsupported& refusal) {
      return refusal.what();
    }
  };
  return std::async(std::launch::async, run).get();
}

}  // namespace

bool TestedTarget::is_testing() { return is_testing_thread; }

void TestedTarget::reset(const ir::Target& claimed) {
  passed_ = 0;
  failed_.clear();
  publish(claimed);
}

void TestedTarget::publish(const ir::Target& target) {
  current_.store(&versions_.emplace_back(Version{target, plainest(target)}),
                 std::memory_order_release);
}

std::string TestedTarget::failure_of(const SelfTest& test) const {
  const std::string key =
      text("{}// self-test of {} in {}\n{}", identity_of(runtime::device_info(device_)),
           kFeatureNames[static_cast<int>(test.feature)], name_of(test.dtype),
           test.claim(usual(), test.feature, test.dtype));
  const DiskCache cache(options::cache_directory() / "kernels");
  const bool is_kept = options::keeps_kernels_on_disk();
  std::optional<std::string> verdict = is_kept ? cache.find(key) : std::nullopt;
  if (!verdict) {
    verdict = run_in_own_thread(test, device_);
    if (is_kept) cache.store(key, *verdict);
  }
  return *verdict == kPassed ? "" : *verdict;
}

bool TestedTarget::decide(const SelfTest& test) {
  if (is_testing()) return true;
  const std::lock_guard lock(mutex_);
  if ((passed_ & bit_of(test)) != 0) return true;
  // Another thread may have chosen the feature before this one, or one that it builds on, failed.
  const auto took_it = [&](Feature failed) {
    return failed == test.feature || (failed < test.feature && test.feature <= Feature::Wgmma);
  };
  if (std::ranges::any_of(failed_, took_it)) return false;

  const std::string failure = options::runs_self_tests() ? failure_of(test) : "";
  if (failure.empty()) {
    passed_ |= bit_of(test);
    return true;
  }
  failed_.push_back(test.feature);
  publish(without(test.feature, usual()));
  log_line("warning: the {} of {} failed a self-test ({}). Slower kernels take their place.",
           kFeatureNames[static_cast<int>(test.feature)], runtime::device_info(device_).name,
           failure);
  return false;
}

}  // namespace ocl::launch
