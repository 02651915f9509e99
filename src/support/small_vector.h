#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

namespace ocl {

// A vector that holds its first N elements in place, which keeps a launch free of allocations.
template <class T, size_t N>
class SmallVector {
 public:
  using value_type = T;

  SmallVector() {}  // NOLINT(modernize-use-equals-default): `= default` would zero the storage
  SmallVector(size_t count, const T& value) { resize(count, value); }
  SmallVector(std::initializer_list<T> values) { append(values.begin(), values.end()); }
  template <std::input_iterator Iterator>
  SmallVector(Iterator first, Iterator last) {
    append(first, last);
  }
  SmallVector(const SmallVector& other) { append(other.begin(), other.end()); }
  SmallVector& operator=(const SmallVector& other) {
    if (this != &other) {
      clear();
      append(other.begin(), other.end());
    }
    return *this;
  }
  ~SmallVector() {
    clear();
    release();
  }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  T& operator[](size_t i) { return data_[i]; }
  const T& operator[](size_t i) const { return data_[i]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }

  template <class... Args>
  T& emplace_back(Args&&... arguments) {
    if (size_ < capacity_) [[likely]] {
      return *new (data_ + size_++) T(std::forward<Args>(arguments)...);
    }
    T value(std::forward<Args>(arguments)...);  // an argument may be one of our own elements
    grow(size_ + 1);
    return *new (data_ + size_++) T(std::move(value));
  }
  void push_back(const T& value) { emplace_back(value); }

  template <class Iterator>
  void append(Iterator first, Iterator last) {
    const auto count = static_cast<size_t>(std::distance(first, last));
    if (size_ + count > capacity_) grow(size_ + count);
    for (; first != last; ++first) new (data_ + size_++) T(*first);
  }

  void insert(size_t position, const T& value) {
    push_back(value);
    std::rotate(begin() + position, end() - 1, end());
  }
  void erase(size_t position) {
    std::move(begin() + position + 1, end(), begin() + position);
    std::destroy_at(data_ + --size_);
  }
  void resize(size_t count, const T& value = T()) {
    while (size_ > count) std::destroy_at(data_ + --size_);
    while (size_ < count) push_back(value);
  }
  void clear() {
    std::destroy(begin(), end());
    size_ = 0;
  }

  bool operator==(const SmallVector& other) const {
    return std::equal(begin(), end(), other.begin(), other.end());
  }

 private:
  void grow(size_t least) {
    const size_t capacity = std::max(least, 2 * capacity_);
    T* larger = std::allocator<T>().allocate(capacity);
    std::uninitialized_move(begin(), end(), larger);
    std::destroy(begin(), end());
    release();
    data_ = larger;
    capacity_ = capacity;
  }
  void release() {
    if (capacity_ > N) std::allocator<T>().deallocate(data_, capacity_);
  }

  // NOLINTNEXTLINE(bugprone-sizeof-expression): T may well be a pointer
  alignas(T) std::byte storage_[N * sizeof(T)];
  T* data_ = reinterpret_cast<T*>(storage_);
  size_t size_ = 0;
  size_t capacity_ = N;
};

}  // namespace ocl
