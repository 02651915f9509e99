#include "torch/device/pinned_memory.h"

#include <c10/core/impl/alloc_cpu.h>

#include <map>
#include <mutex>

namespace ocl::aten {
namespace {

class PinnedAllocator final : public c10::Allocator {
 public:
  static PinnedAllocator& instance() {
    static auto* allocator = new PinnedAllocator();  // tensors may outlive static destructors
    return *allocator;
  }

  c10::DataPtr allocate(size_t bytes) override {
    void* pointer = c10::alloc_cpu(bytes);
    const std::lock_guard lock(mutex_);
    if (pointer != nullptr) sizes_[static_cast<const char*>(pointer)] = bytes;
    return {pointer, pointer, [](void* it) { instance().free(it); }, c10::Device(c10::kCPU)};
  }

  void copy_data(void* destination, const void* source, size_t bytes) const override {
    default_copy_data(destination, source, bytes);
  }

  bool holds(const char* pointer) {
    const std::lock_guard lock(mutex_);
    const auto after = sizes_.upper_bound(pointer);
    return after != sizes_.begin() && pointer < std::prev(after)->first + std::prev(after)->second;
  }

 private:
  void free(void* pointer) {
    const std::lock_guard lock(mutex_);
    sizes_.erase(static_cast<const char*>(pointer));
    c10::free_cpu(pointer);
  }

  std::mutex mutex_;
  std::map<const char*, size_t> sizes_;
};

}  // namespace

c10::Allocator& pinned_allocator() { return PinnedAllocator::instance(); }

bool is_pinned(const void* pointer) {
  return PinnedAllocator::instance().holds(static_cast<const char*>(pointer));
}

}  // namespace ocl::aten
