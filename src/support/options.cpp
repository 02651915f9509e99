#include "support/options.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "support/error.h"

namespace ocl::options {
namespace {

using Words = std::vector<std::string>;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

size_t position_in(const Words& valid, const std::string& word, const char* name) {
  const auto found = std::ranges::find(valid, word);
  require(found != valid.end(), "{}: '{}' is not valid. Valid values: {}.", name, word,
          join(valid));
  return found - valid.begin();
}

// The first valid word is the default.
template <class Enum>
Enum choice(const char* name, const Words& valid) {
  const std::string word = variable(name);
  return static_cast<Enum>(word.empty() ? 0 : position_in(valid, word, name));
}

bool lists(const char* name, const Words& valid, std::string_view wanted) {
  const Words words = split(variable(name), ',');
  for (const std::string& word : words) position_in(valid, word, name);
  return std::ranges::find(words, wanted) != words.end();
}

std::optional<int> as_number(const std::string& word) {
  int number = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  if (error != std::errc() || end != word.data() + word.size()) return std::nullopt;
  return number;
}

int number(const char* name, int least, int usual) {
  const std::string word = variable(name);
  const std::optional<int> given = word.empty() ? usual : as_number(word);
  if (given && *given >= least) return *given;
  fail("{}: '{}' is not valid. Valid values: whole numbers from {}.", name, word, least);
}

int level(const char* name) { return number(name, 0, 0); }

std::optional<bool> forced(const char* name) {
  const int position = choice<int>(name, {"auto", "0", "1"});
  return position == 0 ? std::nullopt : std::optional(position == 2);
}

std::filesystem::path own_folder(const char* base_variable, const char* base_in_home) {
  namespace fs = std::filesystem;
  if (const fs::path base = variable(base_variable); !base.empty()) return base / "torch-ocl";
  if (const fs::path home = variable("HOME"); !home.empty()) {
    return home / base_in_home / "torch-ocl";
  }
  return fs::temp_directory_path() / text("torch-ocl-{}", getuid());
}

}  // namespace

FallbackMode fallback_mode() {
  return choice<FallbackMode>("TORCH_OCL_FALLBACK", {"warn", "error", "quiet"});
}

DeviceOrder device_order() {
  return choice<DeviceOrder>("TORCH_OCL_DEVICE_ORDER", {"fastest", "platform"});
}

DriverChoice driver_choice() {
  return choice<DriverChoice>("TORCH_OCL_DRIVER", {"vendor", "mesa", "all"});
}

const char* visible_devices_variable() {
  constexpr const char* kOwn = "TORCH_OCL_VISIBLE_DEVICES";
  const bool is_cudas = std::getenv(kOwn) == nullptr && variable("TORCH_OCL_AS_CUDA") == "1";
  return is_cudas ? "CUDA_VISIBLE_DEVICES" : kOwn;
}

std::optional<std::vector<int>> visible_devices() {
  const char* name = visible_devices_variable();
  const char* list = std::getenv(name);
  if (list == nullptr) return std::nullopt;
  std::vector<int> indices;
  for (const std::string& word : split(list, ',')) {
    const std::optional<int> index = as_number(word);
    if (!index) fail("{}: '{}' is not valid. Valid values: device numbers, as in 1,0.", name, word);
    indices.push_back(*index);
  }
  return indices;
}

bool is_disabled(std::string_view capability) {
  return lists("TORCH_OCL_DISABLE",
               {"fp64", "fp16", "denormals", "subgroups", "dot", "matrix", "wgmma", "vendor"},
               capability);
}

bool runs_self_tests() { return forced("TORCH_OCL_SELF_TESTS").value_or(true); }

std::filesystem::path cache_directory() {
  if (auto chosen = variable("TORCH_OCL_CACHE_DIR"); !chosen.empty()) return chosen;
  if (const std::filesystem::path shared = variable("DLPRIM_CACHE_DIR"); !shared.empty()) {
    return shared / "torch-ocl";
  }
  return own_folder("XDG_CACHE_HOME", ".cache");
}

std::filesystem::path tuning_directory() {
  if (auto chosen = variable("TORCH_OCL_TUNING_DIR"); !chosen.empty()) return chosen;
  return own_folder("XDG_DATA_HOME", ".local/share") / "tuning";
}

bool is_logged(std::string_view topic) {
  const Words topics = {"1", "devices", "builds", "ir", "source", "launches", "accesses"};
  const bool is_summary = topic == "devices" || topic == "builds";
  return lists("TORCH_OCL_LOG", topics, topic) ||
         (is_summary && lists("TORCH_OCL_LOG", topics, "1"));
}

int64_t cache_limit_bytes() { return int64_t{number("TORCH_OCL_CACHE_MIB", 1, 1024)} << 20; }
std::optional<bool> probes_kernels() { return forced("TORCH_OCL_PROBE"); }
std::optional<bool> splits_launches() { return forced("TORCH_OCL_SPLIT_LAUNCHES"); }
int probe_seconds() { return number("TORCH_OCL_PROBE_SECONDS", 1, 120); }

int unload_after() { return number("TORCH_OCL_UNLOAD_AFTER", 1, 256); }

int build_jobs() {
  constexpr int kMostByDefault = 16;
  cpu_set_t cores = {};
  sched_getaffinity(0, sizeof(cores), &cores);
  return number("TORCH_OCL_BUILD_JOBS", 0, std::clamp(CPU_COUNT(&cores), 1, kMostByDefault));
}

bool keeps_free_memory() { return level("OPENCL_NO_MEM_CACHE") == 0; }
bool keeps_kernels_on_disk() { return level("DLPRIM_CACHE_DISABLE") == 0; }
int debug_level() { return level("OPENCL_DEBUG_MODE"); }

}  // namespace ocl::options
