#pragma once

#include <mutex>

#include "runtime/entry_point.h"

namespace ocl::runtime {

// What the driver holds for a Kernel. Where that is much memory, a program is unloaded once it has
// gone unused while many others were built. If it is needed after all, it comes back from its
// binary and then stays, so that a long cycle of kernels is not loaded again and again.
class Program {
 public:
  // Throws BuildError.
  Program(const Connection& connection, Kernel::Form form, const std::string& code,
          std::string options, std::string entry);
  ~Program();
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  std::string binary() const;
  std::shared_ptr<EntryPoint> entry_point();

 private:
  void load(Kernel::Form form, const std::string& code);
  void unload();
  void displace_unused(int64_t most);

  const Connection& connection_;
  std::string options_;
  std::string entry_;

  mutable std::mutex mutex_;
  cl::Program program_;
  std::shared_ptr<EntryPoint> entry_point_;  // null while it is unloaded
  std::string binary_;                       // only then
  std::atomic<int64_t> last_use_ = 0;        // as a count of builds
};

}  // namespace ocl::runtime
