#include "graph/module/executable.h"

#include <algorithm>

#include "graph/module/repeated_call.h"
#include "graph/module/signature.h"
#include "kernels/pointwise/elementwise.h"

namespace ocl::graph {

using Home = Buffer::Home;

struct Executable::Prepared {
  std::map<int64_t, Memory> kept;  // by buffer
  DispatchList dispatches;
  std::unique_ptr<RepeatedCall> repeated = std::make_unique<RepeatedCall>();
};

Memory allocate(int device, int64_t bytes) {
  runtime::Device& owner = runtime::device(device);
  return {new runtime::Address(owner.allocate(std::max<int64_t>(bytes, 1))),
          [&owner](const runtime::Address* address) {
            owner.allocator().free(*address);
            delete address;
          }};
}

Executable::Executable(std::shared_ptr<const ModuleFile> file, int device,
                       const std::optional<std::filesystem::path>& weights)
    : file_(std::move(file)), device_(device) {
  runtime::device(device);
  if (weights) weights_file_.emplace(*weights);
  for (const Variable& it : file_->module().variables) {
    if (!it.key.empty() && weights_file_) weights_file_->bytes_of(it);
  }
}

// Calls on other streams may still be reading the weights.
Executable::~Executable() {
  try {
    if (!prepared_.empty() && !runtime::is_in_bad_fork()) runtime::device(device_).finish();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a lost device reads nothing
  }
}

void Executable::upload(runtime::Address address, const MappedFile& file,
                        std::string_view bytes) const {
  file.stream(bytes, [&](std::string_view piece) {
    runtime::device(device_).queue().upload(address, piece.data(), piece.size());
    address += piece.size();
  });
}

Memory Executable::weight(int64_t number) {
  if (Memory shared = weights_[number].lock()) return shared;
  const std::string_view bytes = file_->weight(number);
  Memory memory = allocate(device_, std::ssize(bytes));
  upload(*memory, file_->file(), bytes);
  weights_[number] = memory;
  return memory;
}

void Executable::initialize() {
  if (is_initialized_) return;
  const Module& module = file_->module();
  variables_.resize(module.variables.size());
  for (size_t i = 0; i < variables_.size(); ++i) {
    const Variable& it = module.variables[i];
    const int64_t bytes = DeviceTensor{it.dtype, it.shape}.bytes();
    if (variables_[i] == nullptr) variables_[i] = allocate(device_, bytes);
    if (it.key.empty()) {
      if (bytes > 0) kernels::fill({device_, *variables_[i], DType::U8, {bytes}, {1}}, 0);
    } else if (weights_file_) {
      upload(*variables_[i], weights_file_->file(), weights_file_->bytes_of(it));
    } else {
      fail("the module needs a safetensors file of weights, with '{}' among them",
           printable(it.key));
    }
  }
  for (const Function& it : module.initializers) queue(it, set_up(it), {}, sizes_for(it, {}), {});
  if (!variables_.empty()) synchronize();
  is_initialized_ = true;
}

void Executable::synchronize() const {
  launch::launcher(device_).synchronize(runtime::current_stream(device_));
}

void Executable::reset() {
  const std::scoped_lock lock(state_mutex_, mutex_);
  runtime::device(device_).finish();
  is_initialized_ = false;
}

void Executable::prepare(const Function& function) { prepared(function); }

std::map<int64_t, Memory> Executable::evaluate_constants(const Function& function) {
  const std::lock_guard lock(mutex_);
  return set_up(function).kept;
}

Executable::Prepared Executable::set_up(const Function& function) {
  // The setup uses only constant sizes.
  DispatchList::Frame frame = {function, device_, constant_sizes(function)};
  frame.addresses.resize(function.buffers.size());
  Prepared made = {{}, DispatchList(function.dispatches)};
  for (int64_t i = 0; i < std::ssize(function.buffers); ++i) {
    const Buffer& it = function.buffers[i];
    if (it.home == Home::Weight) made.kept[i] = weight(it.number);
    if (it.home == Home::Table) made.kept[i] = allocate(device_, bytes_of(it, frame.sizes));
    if (it.home == Home::Variable && !variables_.empty()) made.kept[i] = variables_[it.number];
    if (made.kept.contains(i)) frame.addresses[i] = *made.kept[i];
  }
  DispatchList(function.setup).run(std::move(frame));
  synchronize();
  std::set<int64_t> used;
  for (const Dispatch& it : function.dispatches) used.insert(it.buffers.begin(), it.buffers.end());
  std::erase_if(made.kept, [&](const auto& it) { return !used.contains(it.first); });
  return made;
}

const Executable::Prepared& Executable::prepared(const Function& function) {
  const std::lock_guard lock(mutex_);
  initialize();
  std::unique_ptr<Prepared>& ready = prepared_[&function];
  if (ready == nullptr) ready = std::make_unique<Prepared>(set_up(function));
  return *ready;
}

void Executable::run(const Function& function, const DeviceTensors& inputs,
                     const MakeOutput& make_output) {
  std::vector<int64_t> sizes = sizes_for(function, inputs);
  std::unique_lock turn(state_mutex_, std::defer_lock);
  if (!file_->module().variables.empty()) {
    turn.lock();
    const int stream = runtime::current_stream(device_);
    if (std::exchange(last_stream_, stream) != stream) runtime::device(device_).finish();
  }
  queue(function, prepared(function), inputs, std::move(sizes), make_output);
}

void Executable::queue(const Function& function, const Prepared& ready, const DeviceTensors& inputs,
                       std::vector<int64_t> sizes, const MakeOutput& make_output) const {
  DispatchList::Frame frame = {function, device_, std::move(sizes), {}, make_output};
  frame.addresses.reserve(function.buffers.size());
  for (const Buffer& it : function.buffers) {
    frame.addresses.push_back(it.home == Home::Input ? inputs.at(it.number).address : 0);
  }
  for (const auto& [buffer, memory] : ready.kept) frame.addresses[buffer] = *memory;
  ready.repeated->run(ready.dispatches, std::move(frame));
}

}  // namespace ocl::graph
