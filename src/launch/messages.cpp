#include "launch/messages.h"

#include <map>
#include <mutex>

#include "support/numeric.h"

namespace ocl::launch {
namespace {

std::mutex messages_mutex;
std::map<int64_t, std::string> messages;

}  // namespace

int64_t enrol_message(const std::string& message) {
  const std::lock_guard lock(messages_mutex);
  return messages.emplace(stable_hash(message), message).first->first;
}

std::string enrolled_message(int64_t number) {
  const std::lock_guard lock(messages_mutex);
  const auto found = messages.find(number);
  return found == messages.end() ? "the input holds a value that is not allowed" : found->second;
}

}  // namespace ocl::launch
