#pragma once

#include <endian.h>

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iosfwd>
#include <string>
#include <string_view>
#include <utility>

namespace sluice {

// Immutable bytes in half the space of a std::string. Up to 15 are held in place, which covers
// most names and reasons; longer ones are shared between copies, on any thread. No NUL follows.
class Text {
 public:
  Text() = default;
  Text(std::string_view text);
  Text(const std::string& text) : Text(std::string_view(text)) {}
  Text(const char* text) : Text(std::string_view(text)) {}
  Text(const Text& other) noexcept : bytes_(other.bytes_) {
    if (is_long()) retain();
  }
  Text(Text&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  Text& operator=(Text other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Text() {
    if (is_long()) let_go();
  }

  // Stands for that many bytes that a server has left on disk. It has a size and no view, and is
  // equal to no text that has one. A client never meets it.
  static Text on_disk(std::size_t size);
  bool is_on_disk() const { return bytes_.back() == on_disk_tag; }

  std::string_view view() const {
    if (is_short()) return {bytes_.data(), static_cast<std::size_t>(bytes_.back())};
    if (is_on_disk()) stop_for_view_of_nothing();
    const Long held = as_long();
    return {held.data, held.size};
  }
  operator std::string_view() const { return view(); }
  std::string str() const { return std::string(view()); }
  std::size_t size() const { return is_short() ? bytes_.back() : as_long().size; }
  bool empty() const { return bytes_.back() == 0; }

  friend bool operator==(const Text& a, const Text& b) {
    if (std::memcmp(a.bytes_.data(), b.bytes_.data(), sizeof a.bytes_) == 0) return true;
    return a.is_long() && b.is_long() && a.view() == b.view();
  }
  friend bool operator==(const Text& a, std::string_view b) { return a.view() == b; }
  friend bool operator==(const Text& a, const std::string& b) { return a.view() == b; }
  friend bool operator==(const Text& a, const char* b) { return a.view() == b; }
  friend std::strong_ordering operator<=>(const Text& a, const Text& b) {
    if (!a.is_short() || !b.is_short()) return a.view() <=> b.view();
    // Zeros pad a short text and its length comes last, so its two words sort as it does.
    const std::size_t half = a.word(0) == b.word(0) ? 1 : 0;
    return a.word(half) <=> b.word(half);
  }
  friend std::ostream& operator<<(std::ostream& out, const Text& text);

 private:
  struct [[gnu::packed]] Long {
    char* data;  // Preceded by the count of its owners.
    unsigned size;
  };
  static constexpr char long_tag = 16;
  static constexpr char on_disk_tag = 17;

  bool is_short() const { return bytes_.back() < long_tag; }
  bool is_long() const { return bytes_.back() == long_tag; }
  Long as_long() const {
    Long held{};
    std::memcpy(&held, bytes_.data(), sizeof held);
    return held;
  }
  std::uint64_t word(std::size_t index) const {
    std::uint64_t big_endian = 0;
    std::memcpy(&big_endian, bytes_.data() + index * sizeof big_endian, sizeof big_endian);
    return be64toh(big_endian);
  }
  [[noreturn]] static void stop_for_view_of_nothing();
  void retain() const noexcept;
  void let_go() const noexcept;

  // The last byte is the length of a short text, or a tag. Unused bytes are zero.
  alignas(8) std::array<char, 16> bytes_{};
};

}  // namespace sluice
