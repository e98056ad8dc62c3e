#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "engine/model/error.h"

namespace sluice::storage {

// Told often how far long work has come: ("objects copied", 12000). If it returns false, the work
// stops with Unavailable. It may be empty.
using Progress = std::function<bool(std::string_view activity, std::uint64_t count)>;

// Counts one activity for a Progress, which must outlive it.
class ProgressCounter {
 public:
  ProgressCounter(const Progress& progress, std::string_view activity)
      : progress_(progress), activity_(activity) {}

  Result<> add() {
    if (count_++ % report_interval != 0 || !progress_ || progress_(activity_, count_ - 1))
      return {};
    return fail(Code::Unavailable, "stopped before the end");
  }
  std::uint64_t count() const { return count_; }

 private:
  static constexpr std::uint64_t report_interval = 256;

  const Progress& progress_;
  std::string_view activity_;
  std::uint64_t count_ = 0;
};

}  // namespace sluice::storage
