#include "runtime/segments.h"

#include <array>
#include <atomic>
#include <mutex>

#include "runtime/backlog.h"
#include "runtime/host_room.h"

namespace ocl::runtime {
namespace {

constexpr cl_mem_flags kAllowUnrestrictedSizeIntel = 1 << 23;

// Launches read the table without a lock.
std::array<std::atomic<Segment*>, kMaxSegments> table;

Address enter(cl::Buffer buffer, int device) {
  static std::mutex mutex;
  static uint64_t serial = 0;
  const std::lock_guard lock(mutex);
  // Numbers go round, so that a stale address is refused for as long as possible.
  for (uint32_t tries = 0; tries < kMaxSegments; ++tries) {
    const uint32_t number = ++serial % kMaxSegments;
    if (number != 0 && table[number] == nullptr) {
      table[number] = new Segment{std::move(buffer), device, serial};
      return segment_start(number);
    }
  }
  return 0;
}

// Gallium lets an upload skip its wait if it lies outside the range of all earlier uploads.
void write_both_ends(const Connection& connection, const cl::Buffer& buffer, int64_t bytes) {
  static constexpr cl_uint kZero = 0;
  for (const size_t offset : {size_t{0}, bytes - sizeof(kZero)}) {
    connection.queue().enqueueWriteBuffer(buffer, CL_FALSE, offset, sizeof(kZero), &kZero);
  }
}

std::atomic<int64_t> largest_bytes = 0;

}  // namespace

int64_t largest_segment_bytes() { return largest_bytes; }

const Segment& segment_at(Address address, const Connection& device) {
  const uint32_t number = segment_number(address);
  const Segment* segment = table[number].load(std::memory_order_acquire);
  require(segment != nullptr && segment->device == device.index &&
              segment_start(number) + offset_in_segment(address) == address,
          "address {:#x} is not in the memory of {}", address, device.info.name);
  return *segment;
}

Address BufferSource::acquire(int64_t bytes) {
  int64_t seen = largest_bytes;
  while (seen < bytes && !largest_bytes.compare_exchange_weak(seen, bytes)) {
  }
  const Connection& connection = *connection_;
  const Room room = connection.info.shares_host_memory() ? host_room_for(bytes) : Room::Plenty;
  if (room == Room::None) return 0;
  return checked(connection.info, [&]() -> Address {
    try {
      const bool is_unrestricted = bytes > connection.info.unrestricted_above_bytes.value_or(bytes);
      cl::Buffer buffer(connection.context,
                        CL_MEM_READ_WRITE | (is_unrestricted ? kAllowUnrestrictedSizeIntel : 0),
                        bytes);
      if (connection.info.faults.uploads_overtake) write_both_ends(connection, buffer, bytes);
      // Many drivers allocate at first use. Use it now, while a failure can still be handled. The
      // host counts only the pages that have been written, so where it matters, write them all.
      const size_t used = room == Room::Little ? bytes & -sizeof(cl_uint) : sizeof(cl_uint);
      cl::Event filled;
      connection.queue().enqueueFillBuffer(buffer, cl_uint{0}, 0, used, nullptr, &filled);
      filled.wait();  // NVIDIA's wait can succeed for an event that has failed
      if (filled.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>() < 0) return 0;
      return enter(std::move(buffer), connection.index);
    } catch (const cl::Error& error) {
      if (error.err() == CL_INVALID_BUFFER_SIZE) {
        fail<OutOfMemory>(
            "Out of memory: {} refused {} bytes in one piece. Its stated limit is {}.",
            connection.info.name, bytes, connection.device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>());
      }
      if (is_out_of_memory(error) || error.err() == CL_OUT_OF_RESOURCES ||
          error.err() == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) {
        return 0;
      }
      throw;
    }
  });
}

// It must not throw, as a tensor's destructor may lead here.
void BufferSource::release(Address start) {
  if (is_in_bad_fork()) return;
  try {
    // The driver would keep the memory until queued kernels end, and the caller wants it now.
    const backlog::OutOfTurn under_the_allocators_lock;
    device_.finish();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next wait tells of a lost device
  }
  delete table[segment_number(start)].exchange(nullptr);
}

}  // namespace ocl::runtime
