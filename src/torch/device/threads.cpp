#include "torch/device/threads.h"

#include <ATen/ThreadLocalPythonObjects.h>
#include <sys/syscall.h>
#include <torch/csrc/autograd/engine.h>
#include <unistd.h>

#include "torch/tensors.h"

namespace ocl::aten {
namespace {

using at::impl::ThreadLocalPythonObjects;
using launch::CallerPointer;

// Autograd hands its threads the caller's thread-local state, and this table is the part of it that
// is open to others. The entry holds no Python object, so it needs no lock of Python's.
struct CallerEntry : c10::SafePyObject {
  static constexpr const char* kKey = "ocl_caller";

  explicit CallerEntry(CallerPointer of) : SafePyObject(nullptr, nullptr), caller(std::move(of)) {}

  CallerPointer caller;
};

void (*first_use_hook)(const CallerPointer&) = nullptr;
std::atomic<uint64_t> main_caller_id = 0;

const CallerPointer& caller_of_pass(int pass) {
  thread_local int last_pass = -1;
  thread_local CallerPointer last_caller;
  if (pass != last_pass) {
    if (!ThreadLocalPythonObjects::contains(CallerEntry::kKey)) return launch::unknown_caller();
    last_caller =
        std::static_pointer_cast<CallerEntry>(ThreadLocalPythonObjects::get(CallerEntry::kKey))
            ->caller;
    last_pass = pass;
  }
  return last_caller;
}

const CallerPointer& find_caller() {
  const int pass = torch::autograd::get_current_graph_task_id();
  if (pass >= 0) return caller_of_pass(pass);
  const CallerPointer& own = launch::own_caller();
  thread_local bool is_known = false;
  if (!std::exchange(is_known, true)) {
    ThreadLocalPythonObjects::set(CallerEntry::kKey, std::make_shared<CallerEntry>(own));
    if (syscall(SYS_gettid) == getpid()) {
      main_caller_id = own->id;
    } else {
      first_use_hook(own);
    }
  }
  return own;
}

struct Writers {
  std::mutex mutex;
  std::unordered_map<const void*, uint64_t> by_block;
};

std::atomic<size_t> followed_blocks = 0;

Writers& writers() {
  static auto* all = new Writers();  // tensors may outlive static destructors
  return *all;
}

}  // namespace

void follow_callers(void (*on_first_use)(const CallerPointer&)) {
  first_use_hook = on_first_use;
  launch::set_caller_finder(find_caller);
}

void record_write(const void* block) {
  const uint64_t writer = launch::current_caller()->id;
  if (writer == main_caller_id || block == nullptr || runtime::is_in_bad_fork()) return;
  if (launch::ErrorsLeft::by_this_thread()) return;  // it only carries others' data
  const std::lock_guard lock(writers().mutex);
  writers().by_block[block] = writer;
  followed_blocks = writers().by_block.size();
}

void record_use(const c10::Storage& storage) {
  if (followed_blocks.load(std::memory_order_relaxed) == 0 || runtime::is_in_bad_fork()) return;
  std::unique_lock lock(writers().mutex);
  const auto found = writers().by_block.find(storage.data());
  if (found == writers().by_block.end()) return;
  const uint64_t writer = found->second;
  lock.unlock();
  if (writer == launch::current_caller()->id) return;
  launch::launcher(storage.device().index()).reports().depend_on(writer);
}

void record_release(const void* block) {
  if (followed_blocks.load(std::memory_order_relaxed) == 0) return;
  const std::lock_guard lock(writers().mutex);
  writers().by_block.erase(block);
  followed_blocks = writers().by_block.size();
}

}  // namespace ocl::aten
