#include "runtime/submitter.h"

namespace ocl::runtime {

Connection::Connection(int index, const DeviceInfo& info, cl::Device device, cl::Context context)
    : index(index), info(info), device(std::move(device)), context(std::move(context)) {}

Connection::~Connection() = default;

void Connection::open(int number) {
  stream = number;
  queue_ =
      cl::CommandQueue(context, device, info.times_every_command() ? CL_QUEUE_PROFILING_ENABLE : 0);
  if (info.is_on_mesa()) submitter_ = std::make_unique<Submitter>(queue_);
}

const cl::CommandQueue& Connection::queue() const {
  if (submitter_ != nullptr) submitter_->drain();
  return queue_;
}

void Connection::flush() const {
  batch_.clear();
  queue().flush();
}

void Connection::end_batch() const {
  if (submitter_ == nullptr) return flush();
  batch_.clear();
  submitter_->flush();
}

void Connection::make_room_for(Batch::Cost cost) const {
  if (!batch_.has_room_for(cost) && !info.faults.flush_stalls) end_batch();
}

void Connection::count_command(Batch::Cost cost) const {
  if (submitter_ == nullptr) cost.expected = {};  // only Mesa is known to wait for the flush
  if (!info.faults.flush_stalls && batch_.add(cost)) end_batch();
}

void Connection::finish() const {
  if (info.faults.finish_skips_flushed) queue().enqueueMarkerWithWaitList();
  batch_.clear();
  queue().finish();
}

std::unique_ptr<Connection> with_new_queue(const Connection& model, int stream) {
  auto connection =
      std::make_unique<Connection>(model.index, model.info, model.device, model.context);
  checked(model.info, [&] { connection->open(stream); });
  return connection;
}

}  // namespace ocl::runtime
