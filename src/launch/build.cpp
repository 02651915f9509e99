#include "launch/build.h"

#include <chrono>
#include <iomanip>
#include <map>
#include <set>
#include <sstream>

#include "launch/build_notice.h"
#include "launch/counters.h"
#include "launch/deferred_ptx.h"
#include "launch/disk_cache.h"
#include "launch/launcher.h"
#include "launch/probe.h"
#include "support/files.h"
#include "support/log.h"
#include "support/numeric.h"

namespace ocl::launch {
namespace {

using runtime::BuildError;
using runtime::Kernel;

// After one crash, no compiler is trusted for the rest of the process.
std::atomic<bool> has_seen_crash = false;

void warn_once(std::string_view topic, std::string_view message) {
  static std::mutex mutex;
  static auto& topics = *new std::set<std::string>();
  const std::lock_guard lock(mutex);
  if (topics.emplace(topic).second) log_line("warning: {}", message);
}

// What the compiler has refused in this process. Two schedules may come to the same source.
class Refusals {
 public:
  void add(const std::string& key, const BuildError& error) {
    const std::lock_guard lock(mutex_);
    errors_.emplace(key, error);
  }

  void rethrow(const std::string& key) {
    const std::lock_guard lock(mutex_);
    if (const auto found = errors_.find(key); found != errors_.end())
      throw BuildError(found->second);
  }

  void clear() {
    const std::lock_guard lock(mutex_);
    errors_.clear();
  }

 private:
  std::mutex mutex_;
  std::map<std::string, BuildError> errors_;
};

Refusals& refusals() {
  static auto& all = *new Refusals();
  return all;
}

// NVIDIA's compiler ignores #line, by which users' kernels keep their own line numbers.
std::string at_users_line(const std::string& complaint, const std::string& source) {
  constexpr std::string_view kFile = "<kernel>:";
  if (!complaint.starts_with(kFile)) return complaint;
  char* rest = nullptr;
  const int64_t wanted = std::strtol(complaint.c_str() + kFile.size(), &rest, 10);
  std::string moved = complaint;
  std::istringstream lines(source);
  std::string line;
  for (int64_t number = 1; number < wanted && std::getline(lines, line); ++number) {
    std::string directive;
    int64_t next = 0;
    std::string file;
    if (std::istringstream(line) >> directive >> next >> std::quoted(file) &&
        directive == "#line") {
      moved = text("{}:{}{}", file, next + wanted - number - 1, rest);
    }
  }
  return moved;
}

std::string first_complaint(const BuildError& error, const std::string& source) {
  for (const std::string& line : split(error.log, '\n')) {
    if (line.find("error:") != std::string::npos) return "; " + at_users_line(line, source);
  }
  return "";
}

// One try at one program.
class Build {
 public:
  Build(std::string_view name, codegen::Program program, const runtime::Device& device)
      : name_(name),
        program_(std::move(program)),
        device_(device),
        key_(text("{}// options: {}{}\n{}", identity_of(device.info()), program_.build_options,
                  device.info().build_options, program_.source)) {
    if (options::keeps_kernels_on_disk()) cache_.emplace(options::cache_directory() / "kernels");
  }

  // Throws BuildError.
  std::unique_ptr<Kernel> run() const try {
    refusals().rethrow(key_);
    std::unique_ptr<Kernel> kernel = load();
    if (kernel == nullptr) kernel = compile();
    if (program_.most_groups > 0) kernel->split_launches(program_.most_groups);
    return kernel;
  } catch (const BuildError& error) {
    refusals().add(key_, error);
    throw;
  }

  // The key is valid OpenCL C, so the file can be given to a compiler as it is.
  std::string leave_reproducer(const BuildError& error) const {
    std::string contents = text("{}\n// Build log ({}):\n", key_, error.what());
    for (const std::string& line : split(error.log, '\n')) contents += "// " + line + "\n";
    const auto file = text("failed-{}-{:016x}.cl", short_identifier(name_), stable_hash(key_));
    std::error_code ignored;
    for (const auto& folder :
         {options::cache_directory(), std::filesystem::temp_directory_path(ignored)}) {
      if (!write_file_atomically(folder / file, contents)) continue;
      return "The source and the build log are in " + (folder / file).string();
    }
    return "The build log:\n" + error.log;
  }

 private:
  std::unique_ptr<Kernel> make(Kernel::Form form, const std::string& code) const {
    return std::make_unique<Kernel>(device_.connection(), form, code, program_.build_options,
                                    program_.entry);
  }

  std::unique_ptr<Kernel> load() const try {
    const std::optional<std::string> binary = cache_ ? cache_->find(key_) : std::nullopt;
    return binary ? make(Kernel::Form::Binary, *binary) : nullptr;
  } catch (const BuildError& error) {
    if (logged_) log_line("the driver refused its cached binary of {}: {}", name_, error.what());
    return nullptr;
  }

  std::unique_ptr<Kernel> compile() const {
    recall_crash();
    const BuildNotice notice(device_.info().name);
    const auto start = std::chrono::steady_clock::now();
    ++counters.compiles;
    std::optional<DiskCache::Attempt> attempt;
    if (cache_) attempt.emplace(*cache_, key_);
    const bool is_suspect = attempt && attempt->follows_unfinished_one();
    const bool is_risky = program_.can_idle || is_suspect || has_seen_crash;
    static std::mutex own_compiler;
    std::unique_lock turn(own_compiler, std::defer_lock);
    const bool is_busy = !is_risky && device_.info().faults.builds_in_turn && !turn.try_lock();
    std::string binary = is_risky || is_busy ? probed_binary(is_risky) : "";

    std::unique_ptr<Kernel> kernel;
    if (binary.empty()) {
      kernel = make(Kernel::Form::Source, program_.source);
      binary = kernel->binary();
    }
    if (has_deferred_ptx(program_.source)) {
      binary = enable_deferred_ptx(std::move(binary));
      kernel = nullptr;
    }
    if (kernel == nullptr) kernel = make(Kernel::Form::Binary, binary);
    if (cache_ && !binary.empty()) cache_->store(key_, binary);
    const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
    if (logged_) log_line("built {} in {:.0f} ms", name_, took.count());
    return kernel;
  }

  // Empty if it is left to this process.
  std::string probed_binary(bool is_risky) const {
    const Verdict verdict = probe(program_, device_.info());
    if (verdict.kind == Verdict::Kind::Passed) return verdict.output;
    if (verdict.kind == Verdict::Kind::Untried) {
      if (!is_risky) return "";
      warn_once("", text("a crash of the driver's compiler would end this process, because "
                         "kernels cannot be tried in another one ({}).",
                         verdict.reason));
      return "";
    }
    if (verdict.kind == Verdict::Kind::Crashed) {
      has_seen_crash = true;
      if (cache_) cache_->store(crash_key(), verdict.reason + "\n" + verdict.output);
    }
    throw BuildError(verdict.reason, verdict.output);
  }

  // A kernel that ran out of time gets another chance when it is given more.
  std::string crash_key() const {
    return text("// crashed within {} s\n{}", options::probe_seconds(), key_);
  }

  void recall_crash() const {
    const std::optional<std::string> crash = cache_ ? cache_->find(crash_key()) : std::nullopt;
    if (!crash) return;
    has_seen_crash = true;
    const size_t end = crash->find('\n');
    throw BuildError(crash->substr(0, end), crash->substr(end + 1));
  }

  std::string_view name_;
  codegen::Program program_;
  const runtime::Device& device_;
  std::string key_;
  std::optional<DiskCache> cache_;
  bool logged_ = options::is_logged("builds");
};

}  // namespace

std::unique_ptr<Kernel> build(std::string_view name, const codegen::Program& program,
                              const runtime::Device& device) {
  if (options::is_logged("source")) log_line("source of {}:\n{}", name, program.source);
  if (on_build) on_build(program);
  const Build usual(name, program, device);
  std::string refusal;
  try {
    return usual.run();
  } catch (const BuildError& error) {
    refusal = text("the driver of {} could not build the kernel for '{}' ({}{}). {}",
                   device.info().name, name, error.what(), first_complaint(error, program.source),
                   usual.leave_reproducer(error));
  }
  if (TestedTarget::is_testing()) throw KernelRefused(refusal);
  warn_once(name, refusal + ". Slower ways are tried in its place.");
  if (device.info().faults.ignores_opt_disable) throw KernelRefused(refusal);
  codegen::Program unoptimized = program;
  unoptimized.build_options += " -cl-opt-disable";
  try {
    return Build(name, std::move(unoptimized), device).run();
  } catch (const BuildError&) {
    throw KernelRefused(refusal);
  }
}

void forget_refusals() { refusals().clear(); }

}  // namespace ocl::launch
