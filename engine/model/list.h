#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <new>
#include <span>
#include <utility>

namespace sluice {

// A vector of one pointer's size whose copies share their elements until one is edited.
// Successive versions of an object share nearly everything this way, and an empty field costs
// eight bytes. Copies may live on different threads; one List is not itself thread-safe.
template <class T>
class List {
 public:
  using value_type = T;
  using const_iterator = const T*;

  List() = default;
  List(std::initializer_list<T> items) : List(std::span<const T>(items.begin(), items.size())) {}
  explicit List(std::span<const T> items) {
    reserve(items.size());
    if (items.empty()) return;
    std::uninitialized_copy(items.begin(), items.end(), elements());
    block_->size = static_cast<std::uint32_t>(items.size());
  }
  List(const List& other) noexcept : block_(other.block_) {
    if (block_ != nullptr) block_->owners.fetch_add(1, std::memory_order_relaxed);
  }
  List(List&& other) noexcept : block_(std::exchange(other.block_, nullptr)) {}
  List& operator=(List other) noexcept {
    std::swap(block_, other.block_);
    return *this;
  }
  ~List() {
    if (block_ != nullptr) let_go();
  }

  std::size_t size() const { return block_ == nullptr ? 0 : block_->size; }
  bool empty() const { return size() == 0; }
  const T* begin() const { return block_ == nullptr ? nullptr : elements(); }
  const T* end() const { return begin() + size(); }
  const T& operator[](std::size_t index) const { return elements()[index]; }
  const T& front() const { return (*this)[0]; }
  const T& back() const { return (*this)[size() - 1]; }

  // Every call below invalidates pointers into this list.
  std::span<T> edit() {
    reserve(size());
    return block_ == nullptr ? std::span<T>() : std::span<T>(elements(), size());
  }
  T& push_back(T item) {
    const bool full = block_ != nullptr && block_->size == block_->capacity;
    reserve(size() + 1 + (full ? size() / 2 : 0));
    return *new (elements() + block_->size++) T(std::move(item));
  }
  template <class Predicate>
  void erase_if(Predicate doomed) {
    if (std::none_of(begin(), end(), doomed)) return;
    const std::span<T> items = edit();
    const auto kept_end = std::remove_if(items.begin(), items.end(), doomed);
    std::destroy(kept_end, items.end());
    block_->size = static_cast<std::uint32_t>(kept_end - items.begin());
  }
  // Afterwards the elements are this list's alone.
  void reserve(std::size_t capacity) {
    if (block_ == nullptr ? capacity > 0 : capacity > block_->capacity || shared()) {
      relocate(std::max(capacity, size()));
    }
  }

  friend bool operator==(const List& a, const List& b) {
    return a.block_ == b.block_ || std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  struct alignas(std::max_align_t) Block {
    std::atomic<std::uint32_t> owners;
    std::uint32_t size;
    std::uint32_t capacity;
  };

  T* elements() const { return reinterpret_cast<T*>(block_ + 1); }
  bool shared() const { return block_->owners.load(std::memory_order_acquire) > 1; }

  // Out of line, like let_go: inlined at every use they double the time of a build.
  [[gnu::noinline]] void relocate(std::size_t capacity) {
    List moved;
    moved.block_ = new (::operator new(sizeof(Block) + capacity * sizeof(T)))
        Block{1, 0, static_cast<std::uint32_t>(capacity)};
    if (block_ != nullptr) {
      if (shared()) {
        std::uninitialized_copy_n(elements(), size(), moved.elements());
      } else {
        std::uninitialized_move_n(elements(), size(), moved.elements());
      }
      moved.block_->size = block_->size;
    }
    std::swap(block_, moved.block_);
  }

  [[gnu::noinline]] void let_go() noexcept {
    if (shared() && block_->owners.fetch_sub(1, std::memory_order_acq_rel) > 1) return;
    std::destroy_n(elements(), size());
    ::operator delete(block_);
  }

  Block* block_ = nullptr;
};

// An optional value that is shared between copies as a List's elements are.
template <class T>
class Box {
 public:
  using value_type = T;

  Box() = default;
  Box(T value) : held_(hold(std::move(value))) {}
  Box(const Box& other) noexcept : held_(other.held_) {
    if (held_ != nullptr) held_->owners.fetch_add(1, std::memory_order_relaxed);
  }
  Box(Box&& other) noexcept : held_(std::exchange(other.held_, nullptr)) {}
  Box& operator=(Box other) noexcept {
    std::swap(held_, other.held_);
    return *this;
  }
  ~Box() {
    if (held_ != nullptr) let_go();
  }

  explicit operator bool() const { return held_ != nullptr; }
  const T* get() const { return held_ == nullptr ? nullptr : &held_->value; }
  const T& operator*() const { return held_->value; }
  const T* operator->() const { return &held_->value; }

  // Fills an empty box with a default value first.
  T& edit() {
    if (held_ == nullptr || shared()) make_own();
    return held_->value;
  }

  friend bool operator==(const Box& a, const Box& b) {
    return a.held_ == b.held_ || (a && b && *a == *b);
  }

 private:
  // Not a List of one, whose longer header would put each unit's definition in a larger size class
  // of the allocator.
  struct Held {
    std::atomic<std::uint32_t> owners;
    T value;
  };

  bool shared() const { return held_->owners.load(std::memory_order_acquire) > 1; }

  [[gnu::noinline]] static Held* hold(T&& value) { return new Held{1, std::move(value)}; }
  [[gnu::noinline]] void make_own() { *this = Box(held_ == nullptr ? T{} : held_->value); }
  [[gnu::noinline]] void let_go() noexcept {
    if (!shared() || held_->owners.fetch_sub(1, std::memory_order_acq_rel) == 1) delete held_;
  }

  Held* held_ = nullptr;
};

// The element whose `name` is `name`, or null.
template <class T, class Name>
const T* find_named(const List<T>& list, const Name& name) {
  for (const T& item : list) {
    if (item.name == name) return &item;
  }
  return nullptr;
}

// Replaces the element of the same `name`, or appends.
template <class T>
void put_named(List<T>& list, T item) {
  if (const T* found = find_named(list, item.name)) {
    const auto index = static_cast<std::size_t>(found - list.begin());
    list.edit()[index] = std::move(item);
  } else {
    list.push_back(std::move(item));
  }
}

}  // namespace sluice
