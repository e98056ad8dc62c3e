#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

// The fixed-width fields of the storage format.
namespace sluice::storage {

static_assert(std::endian::native == std::endian::little,
              "values are stored as they lie in memory");

template <class T>
concept Unpadded = std::has_unique_object_representations_v<T>;

template <Unpadded T>
void append_value(std::string& out, const T& value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

inline void append_text(std::string& out, std::string_view text) {
  append_value(out, static_cast<std::uint32_t>(text.size()));
  out += text;
}

// In keys, numbers are big-endian, so that they sort.
inline void append_big_endian(std::string& out, std::uint64_t value) {
  append_value(out, __builtin_bswap64(value));
}

// Reads from the front. Past the end it gives zeros, and ok() turns false for good.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  bool ok() const { return ok_; }
  std::string_view rest() const { return rest_; }

  std::string_view bytes(std::size_t count) {
    ok_ = ok_ && count <= rest_.size();
    const std::string_view taken = rest_.substr(0, ok_ ? count : 0);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  template <Unpadded T>
  T value() {
    T result{};
    const std::string_view taken = bytes(sizeof result);
    if (ok_) std::memcpy(&result, taken.data(), sizeof result);
    return result;
  }
  std::string_view text() { return bytes(value<std::uint32_t>()); }
  std::uint64_t big_endian() { return __builtin_bswap64(value<std::uint64_t>()); }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace sluice::storage
