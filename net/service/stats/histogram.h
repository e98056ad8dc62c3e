#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/model/time.h"

namespace sluice::service {

inline double to_seconds(Duration time) { return std::chrono::duration<double>(time).count(); }

// Counts values in fixed buckets.
class Histogram {
 public:
  // The buckets' upper bounds, rising. They must outlive it.
  explicit Histogram(std::span<const double> bounds)
      : bounds_(bounds), counts_(bounds.size() + 1) {}

  void add(double value) {
    ++counts_[std::ranges::lower_bound(bounds_, value) - bounds_.begin()];
    sum_ += value;
  }

  std::span<const double> bounds() const { return bounds_; }
  // For each bound, and then for what is above them all. No value is counted twice.
  std::span<const std::uint64_t> counts() const { return counts_; }
  double sum() const { return sum_; }

 private:
  std::span<const double> bounds_;
  std::vector<std::uint64_t> counts_;
  double sum_ = 0;
};

}  // namespace sluice::service
