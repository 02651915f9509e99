#include "runtime/backlog.h"

#include <condition_variable>
#include <deque>

#include "runtime/observer.h"
#include "runtime/recording.h"

namespace ocl::runtime::backlog {

struct Record {
  enum class Fate : uint8_t { Open, Accepted, Refused };

  std::vector<Build> builds;  // those not yet seen to end
  bool has_failed_build = false;
  Fate fate = Fate::Open;
  bool is_closed = false;

  const Build* unfinished_build() {
    for (; !builds.empty(); builds.pop_back()) {
      if (builds.back().wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
        return &builds.back();
      }
      has_failed_build |= !builds.back().get();
    }
    return nullptr;
  }
};

class State {
 public:
  static State& instance() {
    static auto* state = new State();  // a build may outlast static destructors
    return *state;
  }

  bool try_to_add(Command command, const std::function<Build()>* start_build) {
    if (OutOfTurn::is_active() || observer != nullptr || timeline::is_recording) return false;
    Operation* operation = Operation::current_;
    std::unique_lock lock(mutex_);
    if (start_build == nullptr ? entries_.empty() : !may_await_builds(operation)) return false;
    if (operation != nullptr && operation->record_ == nullptr) {
      operation->record_ = std::make_shared<Record>();
    }
    if (start_build != nullptr) {
      operation->record_->builds.push_back((*start_build)());
      operation->awaits_builds_ = true;
    }
    entries_.push_back({std::move(command), operation != nullptr ? operation->record_ : nullptr});
    has_commands = true;
    const bool is_too_long = entries_.size() > kMostCommands;
    lock.unlock();
    if (is_too_long) submit(/*waits=*/true);
    return true;
  }

  void close(const std::shared_ptr<Record>& record, Command repeat) {
    const std::lock_guard lock(mutex_);
    record->is_closed = true;
    if (repeat && record->fate != Record::Fate::Accepted) {
      entries_.push_back({std::move(repeat), record, /*is_repetition=*/true});
    }
    closed_.notify_all();
  }

  // Without waiting, it stops at the first command that is in doubt.
  void submit(bool waits) {
    if (OutOfTurn::is_active()) return;
    std::unique_lock lock(mutex_);
    while (!entries_.empty()) {
      const std::shared_ptr<Record> record = entries_.front().record;
      if (record != nullptr && !is_decided(*record, waits)) {
        if (!waits) return;
        await(*record, lock);
        continue;
      }
      const bool is_refused = record != nullptr && record->fate == Record::Fate::Refused;
      if (is_refused == entries_.front().is_repetition) run_first();
      entries_.pop_front();
    }
    has_commands = false;
    if (Operation::current_ != nullptr) Operation::current_->awaits_builds_ = false;
  }

  void forbid() {
    const std::lock_guard lock(mutex_);
    is_forbidden_ = true;
  }

 private:
  static constexpr size_t kMostCommands = 20'000;

  struct Entry {
    Command run;
    std::shared_ptr<Record> record;
    bool is_repetition = false;
  };

  bool may_await_builds(const Operation* operation) const {
    return !is_forbidden_ && operation != nullptr && !operation->has_reached_device_ &&
           (operation->record_ == nullptr || operation->record_->fate != Record::Fate::Accepted);
  }

  // One that fails stays first, so that nothing runs without it.
  void run_first() const {
    const OutOfTurn ahead_of_the_rest;
    try {
      entries_.front().run();
    } catch (...) {
      // The error may end the program, and drivers do not survive that in a build.
      for (const Entry& entry : entries_) {
        if (entry.record != nullptr) std::ranges::for_each(entry.record->builds, &Build::wait);
      }
      throw;
    }
  }

  static bool is_decided(Record& record, bool waits) {
    if (record.unfinished_build() != nullptr || (!waits && !record.is_closed)) return false;
    if (record.fate == Record::Fate::Open) {
      record.fate = record.has_failed_build ? Record::Fate::Refused : Record::Fate::Accepted;
    }
    return record.fate == Record::Fate::Accepted || (waits && record.is_closed);
  }

  void await(Record& record, std::unique_lock<std::mutex>& lock) {
    constexpr std::chrono::milliseconds kBetweenChecks(50);
    Operation* own = Operation::current_;
    if (const Build* unfinished = record.unfinished_build()) {
      const Build build = *unfinished;
      lock.unlock();
      while (build.wait_for(kBetweenChecks) != std::future_status::ready) check_interruption();
      lock.lock();
    } else if (record.fate != Record::Fate::Refused) {
      return;  // its last build has just ended
    } else if (own == nullptr || own->record_.get() != &record) {
      closed_.wait(lock);
    } else {
      record.is_closed = true;
      closed_.notify_all();
      own->record_ = nullptr;
      own->awaits_builds_ = false;
      own->has_reached_device_ = true;  // so that it now waits for each build
      throw StartAgain();
    }
  }

  std::mutex mutex_;
  std::condition_variable closed_;
  std::deque<Entry> entries_;
  bool is_forbidden_ = false;
};

void Operation::finish(Command repeat) {
  close(std::move(repeat));
  State::instance().submit(/*waits=*/false);
}

void Operation::close(Command repeat) {
  State::instance().close(std::exchange(record_, nullptr), std::move(repeat));
}

bool try_to_add(Command command) {
  return State::instance().try_to_add(std::move(command), nullptr);
}

bool try_to_add(Command launch, const std::function<Build()>& start_build) {
  return State::instance().try_to_add(std::move(launch), &start_build);
}

void settle() {
  if (is_open()) State::instance().submit(/*waits=*/true);
}

void forbid() {
  State::instance().forbid();
  settle();
}

OutOfTurn::OutOfTurn()
    : was_active_(std::exchange(is_active_, true)),
      operation_(std::exchange(Operation::current_, nullptr)),
      observer_(std::exchange(observer, nullptr)) {}

OutOfTurn::~OutOfTurn() {
  is_active_ = was_active_;
  Operation::current_ = operation_;
  observer = observer_;
}

}  // namespace ocl::runtime::backlog
