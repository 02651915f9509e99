#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "graph/module/file.h"
#include "graph/module/safetensors.h"
#include "runtime/address.h"

namespace ocl::graph {

// A contiguous tensor on the device. It owns nothing.
struct DeviceTensor {
  ir::DType dtype;
  std::vector<int64_t> shape;
  runtime::Address address = 0;

  int64_t bytes() const;
  // Such as 2x3xf32. A negative size is shown as ?.
  std::string type() const;
};
using DeviceTensors = std::vector<DeviceTensor>;

// Device memory for the current stream, which goes back to the allocator with its last owner.
using Memory = std::shared_ptr<const runtime::Address>;
Memory allocate(int device, int64_t bytes);

// Gives the memory for a result of this type and shape.
using MakeOutput = std::function<runtime::Address(const DeviceTensor&)>;

// A module on one device, with its state. Any thread may call it, and if there is state, the calls
// take effect one after another.
class Executable {
 public:
  // `weights` is a safetensors file, for the variables that have a key.
  Executable(std::shared_ptr<const ModuleFile> file, int device,
             const std::optional<std::filesystem::path>& weights = {});
  ~Executable();
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;

  const ModuleFile& file() const { return *file_; }
  int device() const { return device_; }

  // Uploads a function's weights and evaluates its constants, unless that has been done.
  void prepare(const Function& function);
  // The memory of those, by buffer. The setup must read no variable.
  std::map<int64_t, Memory> evaluate_constants(const Function& function);

  // Queues the function. It asks `make_output` for each result's memory, in order.
  void run(const Function& function, const DeviceTensors& inputs, const MakeOutput& make_output);
  // The next call finds the variables as the first did.
  void reset();

 private:
  struct Prepared;

  void initialize();
  Prepared set_up(const Function& function);
  const Prepared& prepared(const Function& function);
  void queue(const Function& function, const Prepared& ready, const DeviceTensors& inputs,
             std::vector<int64_t> sizes, const MakeOutput& make_output) const;
  Memory weight(int64_t number);
  void upload(runtime::Address address, const MappedFile& file, std::string_view bytes) const;
  void synchronize() const;

  std::shared_ptr<const ModuleFile> file_;
  std::optional<SafetensorsFile> weights_file_;
  int device_;

  std::mutex mutex_;
  std::map<int64_t, std::weak_ptr<const runtime::Address>> weights_;
  std::map<const Function*, std::unique_ptr<Prepared>> prepared_;
  std::vector<Memory> variables_;
  bool is_initialized_ = false;

  std::mutex state_mutex_;  // held through a call, and taken first
  int last_stream_ = 0;
};

}  // namespace ocl::graph
