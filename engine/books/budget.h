#pragma once

#include <cstddef>
#include <cstdint>

namespace sluice {

// Bounds the work of one transaction by counting it, since a clock would make runs differ.
class Budget {
 public:
  // Roughly in proportion to the time that each takes.
  enum class Work : std::uint8_t { Node = 1, Visit = 4, Judgement = 16, Change = 32 };

  explicit Budget(std::size_t changes)
      : left_(static_cast<std::int64_t>(changes) * static_cast<std::int64_t>(Work::Change)) {}

  void spend(Work work) { left_ -= static_cast<std::int64_t>(work); }
  bool is_spent() const { return left_ <= 0; }

 private:
  std::int64_t left_;
};

}  // namespace sluice
