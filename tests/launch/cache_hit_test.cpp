#include <dlfcn.h>
#include <execinfo.h>

#include <cstdlib>
#include <thread>

#include "arrays.h"
#include "kernels/nn/softmax.h"
#include "kernels/pointwise/elementwise.h"
#include "kernels/pointwise/foreach.h"
#include "kernels/reduction/reductions.h"
#include "launch/key_table.h"

namespace {

thread_local int* allocations = nullptr;

void* module_of(void* code) {
  Dl_info info = {};
  dladdr(code, &info);
  return info.dli_fbase;
}

// Drivers allocate too. Either may do so through the C++ library, so look past its frames.
[[gnu::noinline]] bool is_called_by_us() {
  constexpr int kOwnFrames = 2;
  std::array<void*, 16> frames = {};
  const int depth = backtrace(frames.data(), frames.size());
  const void* library = module_of(dlsym(RTLD_NEXT, "__cxa_throw"));
  for (int i = kOwnFrames; i < depth; ++i) {
    if (module_of(frames[i]) != library) return module_of(frames[i]) == module_of(frames[0]);
  }
  return false;
}

}  // namespace

void* operator new(size_t bytes) {
  if (int* const count = std::exchange(allocations, nullptr)) {
    *count += is_called_by_us() ? 1 : 0;
    allocations = count;
  }
  if (void* memory = std::malloc(std::max<size_t>(bytes, 1))) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }

namespace ocl::test {
namespace {

using namespace kernels;

int count_allocations(const std::function<void()>& work) {
  int count = 0;
  allocations = &count;
  work();
  allocations = nullptr;
  return count;
}

TEST(CacheHit, TheCounterSeesAString) {
  EXPECT_EQ(count_allocations([] { std::string().resize(100); }), 1);
}

TEST(CacheHit, AllocatesNothing) {
  const Array in({4, 37});
  const Array out({4, 37});
  const Array sums({4});
  const DenseCalls calls = {0, {{148, {{Part::Role::Write, DType::F32, out.view().address}}}}};
  const auto launch_all = [&] {
    // Enough to pass the queue's checkpoint.
    for (int i = 0; i < 1024; ++i) copy(out.view(), in.view());
    softmax(Softmax::Plain, out.view(), in.view(), 1);
    reduce("sum", kSum, DType::F32, sums.view(), in.view(), DimSet().set(1));
    elementwise_each("foreach_sqrt", ir::sqrt, true, calls);
    const Scratch temporary(0, DType::F32, {100});
  };
  launch_all();  // uncounted, as a driver's compiler allocates millions of times
  // A kernel's first launch allocates, and may still be waiting for the submitter.
  launch::launcher(0).synchronize();
  EXPECT_EQ(count_allocations(launch_all), 0);
  launch::launcher(0).synchronize();
}

TEST(KeyTable, IsReadWhileItGrows) {
  constexpr int kKeys = 5000;
  launch::KeyTable<int> table;
  std::atomic<int> added = 0;
  const std::jthread writer([&] {
    for (int i = 0; i < kKeys; added = ++i) table.add(std::to_string(i), i);
  });
  for (int probe = 0; added < kKeys || probe < kKeys; ++probe) {
    const int known = added;
    if (known == 0) continue;
    const int* found = table.find(std::to_string(probe % known));
    ASSERT_TRUE(found != nullptr && *found == probe % known);
  }
  EXPECT_EQ(table.find("absent"), nullptr);
}

}  // namespace
}  // namespace ocl::test
