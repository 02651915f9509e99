#include "launch/reports.h"

#include <algorithm>
#include <deque>
#include <set>

#include "codegen/prelude.h"
#include "launch/callers.h"
#include "launch/messages.h"
#include "runtime/backlog.h"

namespace ocl::launch {
namespace {

std::string report_text(const codegen::Status& status, const std::string& name,
                        const std::string& device) {
  switch (static_cast<ir::Problem>(status.problem)) {
    case ir::Problem::IndexOutOfRange:
      return text("{}: index {} is out of bounds for a dimension of size {}", name, status.value,
                  status.bound);
    case ir::Problem::DivisionByZero: return text("{}: ZeroDivisionError", name);
    case ir::Problem::LoopCutShort:
      return text(
          "{}: the driver of {} ends a work-item's loops after {} iterations, and this kernel "
          "needed more. Its result is invalid. A newer driver has no such limit.",
          name, device, status.bound);
    default: return text("{}: {}", name, enrolled_message(status.bound));
  }
}

}  // namespace

// One caller's reports on one stream. When that caller is gone, another gets the slot.
struct Reports::Slot {
  struct Posted {
    std::shared_ptr<codegen::Status> status;
    runtime::Event arrived;
  };

  int stream;
  runtime::Address buffer;
  bool is_clear = false;  // whether the buffer has been zeroed
  uint64_t owner_id = 0;
  std::weak_ptr<Caller> owner = {};
  std::set<uint64_t> dependents = {};

  // A report goes through these in turn.
  bool is_expected = false;
  std::deque<Posted> posted = {};
  std::optional<codegen::Status> found = {};
  std::optional<std::string> owed = {};  // another caller has seen it, and the owner has yet to

  bool is_pending() const { return is_expected || !posted.empty() || found; }
  bool is_free() const { return owner.expired() && !is_pending(); }

  bool concerns(uint64_t asker) const {
    if (asker == owner_id || dependents.contains(asker)) return true;
    const CallerPointer alive = owner.lock();
    return alive == nullptr || alive->has_ended;
  }

  void collect() {
    for (; !posted.empty() && posted.front().arrived.is_done(); posted.pop_front()) {
      if (posted.front().status->problem != 0) found = *posted.front().status;
    }
    if (!is_pending()) dependents.clear();
  }
};

Reports::Reports(runtime::Device& device) : device_(device) {}

Reports::~Reports() = default;

Reports::Slot& Reports::add_slot(int stream) {
  const runtime::Address buffer = device_.reserve(sizeof(codegen::Status));
  return *slots_.emplace_back(std::make_unique<Slot>(Slot{stream, buffer}));
}

Reports::Slot& Reports::slot_of(const CallerPointer& caller) {
  const int stream = device_.current_stream();
  for (const auto& slot : slots_) {
    if (slot->owner_id == caller->id && slot->stream == stream) return *slot;
  }
  const runtime::backlog::OutOfTurn under_a_lock;
  Slot* chosen = nullptr;
  for (const auto& slot : slots_) {
    if (slot->stream != stream || !slot->owner.expired() || runtime::backlog::is_open()) continue;
    post(*slot);  // or threads that end without a wait would use up slots
    slot->collect();
    if (slot->is_free()) chosen = slot.get();
  }
  Slot& slot = chosen != nullptr ? *chosen : add_slot(stream);
  if (!slot.is_clear) clear(slot);
  slot.is_clear = true;
  slot.owner_id = caller->id;
  slot.owner = caller;
  slot.owed.reset();
  return slot;
}

runtime::Address Reports::buffer() {
  const CallerPointer& caller = current_caller();
  const std::lock_guard lock(mutex_);
  return slot_of(caller).buffer;
}

bool Reports::is_buffer(runtime::Address address) {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(slots_, [&](const auto& slot) { return slot->buffer == address; });
}

runtime::Address Reports::placeholder() {
  if (const runtime::Address made = placeholder_.load(std::memory_order_acquire)) return made;
  return placeholder_ = buffer();
}

int Reports::enrol(const std::string& name) {
  const std::lock_guard lock(mutex_);
  reporters_.push_back(name);
  return static_cast<int>(reporters_.size() - 1);
}

void Reports::expect() {
  const CallerPointer& caller = current_caller();
  const std::lock_guard lock(mutex_);
  slot_of(caller).is_expected = true;
}

void Reports::expect_in(runtime::Address buffer) {
  const std::lock_guard lock(mutex_);
  for (const auto& slot : slots_) slot->is_expected |= slot->buffer == buffer;
}

void Reports::depend_on(uint64_t maker) {
  const uint64_t user = current_caller()->id;
  const std::lock_guard lock(mutex_);
  for (const auto& slot : slots_) {
    if (slot->owner_id == maker && slot->is_pending()) slot->dependents.insert(user);
  }
}

void Reports::post(Slot& slot) {
  if (!slot.is_expected) return;
  slot.collect();  // a program that records events and never waits must not grow the list
  const auto status = std::make_shared<codegen::Status>();
  slot.posted.push_back(
      {status, device_.queue(slot.stream).start_download(status, slot.buffer, sizeof(*status))});
  slot.is_expected = false;
}

void Reports::post(int stream) {
  runtime::backlog::settle();
  const std::lock_guard lock(mutex_);
  const runtime::backlog::OutOfTurn under_a_lock;
  for (const auto& slot : slots_) {
    if (slot->stream == stream) post(*slot);
  }
}

void Reports::check_arrived() { check(std::nullopt, /*awaits_all=*/false, Whose::Own); }

void Reports::check(int stream) { check(stream, /*awaits_all=*/false, Whose::Own); }

void Reports::check_all(Whose whose) { check(std::nullopt, /*awaits_all=*/true, whose); }

void Reports::check(std::optional<int> awaited_stream, bool awaits_all, Whose whose) {
  if (ErrorsLeft::by_this_thread()) return;
  if (awaited_stream || awaits_all) runtime::backlog::settle();
  const uint64_t asker = current_caller()->id;
  const auto for_each_concerned = [&](const auto& visit) {
    const std::lock_guard lock(mutex_);
    const runtime::backlog::OutOfTurn under_a_lock;
    for (const auto& slot : slots_) {
      if (!slot->is_pending() && !slot->owed) continue;
      if (whose == Whose::Anyones || slot->concerns(asker)) visit(*slot);
    }
  };

  std::vector<runtime::Event> arrivals;
  for_each_concerned([&](Slot& slot) {
    if (!awaits_all && slot.stream != awaited_stream) return;
    post(slot);
    if (!slot.posted.empty()) arrivals.push_back(slot.posted.back().arrived);
  });
  for (const runtime::Event& arrived : arrivals) arrived.wait();
  for_each_concerned([&](Slot& slot) {
    take(slot, asker);
    if (awaits_all || slot.stream == awaited_stream) slot.dependents.erase(asker);
  });
}

void Reports::take(Slot& slot, uint64_t asker) {
  slot.collect();
  const bool is_owner = asker == slot.owner_id;
  if (is_owner && slot.owed) {
    const std::string message = *slot.owed;
    slot.owed.reset();
    throw KernelError(message);
  }
  if (!slot.found) return;
  const std::string message =
      report_text(*slot.found, reporters_.at(slot.found->reporter), device_.info().name);
  clear(slot);
  slot.posted.clear();  // they repeat it, as a report stays until it is cleared
  slot.found.reset();
  slot.dependents.clear();
  if (is_owner) throw KernelError(message);
  slot.owed = message;
  fail<KernelError>("{} (in a kernel that another thread queued)", message);
}

void Reports::clear(const Slot& slot) {
  const codegen::Status none;
  device_.queue(slot.stream).start_upload(slot.buffer, &none, sizeof(none));
}

}  // namespace ocl::launch
