#pragma once

#include <atomic>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace ocl::launch {

// A hash table that any number of threads may read, without a lock, while one adds to it. Nothing
// is freed before the table is, so a reader never finds itself in freed memory.
template <class T>
class KeyTable {
 public:
  KeyTable() { grow(kFirstSize); }

  const T* find(std::string_view key) const {
    const size_t hash = std::hash<std::string_view>()(key);
    const Index& index = *index_.load(std::memory_order_acquire);
    for (size_t i = hash;; ++i) {
      const Entry* entry = index[i & (index.size() - 1)].load(std::memory_order_acquire);
      if (entry == nullptr) return nullptr;
      if (entry->hash == hash && entry->key == key) return &entry->value;
    }
  }

  // The key is not in the table yet.
  const T& add(std::string_view key, T value) {
    if (2 * entries_.size() >= indices_.back().size()) grow(2 * indices_.back().size());
    entries_.push_back({std::hash<std::string_view>()(key), std::string(key), std::move(value)});
    enter(entries_.back());
    return entries_.back().value;
  }

 private:
  static constexpr size_t kFirstSize = 256;

  struct Entry {
    size_t hash;
    std::string key;
    T value;
  };
  using Index = std::vector<std::atomic<const Entry*>>;

  void enter(const Entry& entry) {
    Index& index = indices_.back();
    size_t i = entry.hash;
    while (index[i & (index.size() - 1)] != nullptr) ++i;
    index[i & (index.size() - 1)] = &entry;
  }

  void grow(size_t size) {
    indices_.emplace_back(size);
    for (const Entry& entry : entries_) enter(entry);
    index_ = &indices_.back();
  }

  std::deque<Entry> entries_;
  std::deque<Index> indices_;
  std::atomic<const Index*> index_ = nullptr;
};

}  // namespace ocl::launch
