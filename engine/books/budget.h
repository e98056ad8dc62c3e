#pragma once

#include <cstddef>
#include <cstdint>

namespace sluice {

// The cost of each kind of work, roughly in proportion to the time that it takes.
enum class Work : std::uint8_t {
  Step = 1,        // An entry of an index, a flavor, a candidate.
  Visit = 4,       // A queue or an object is looked at.
  Judgement = 16,  // Beside its steps.
  Change = 32,
};

// Counts all that the engine does, since a clock would make runs differ.
class WorkMeter {
 public:
  void add(Work work, std::size_t times = 1) { total_ += amount(work, times); }
  std::int64_t total() const { return total_; }

  static constexpr std::int64_t amount(Work work, std::size_t times) {
    return static_cast<std::int64_t>(work) * static_cast<std::int64_t>(times);
  }

 private:
  std::int64_t total_ = 0;
};

// Allows the work of that many changes, from now on.
class Budget {
 public:
  Budget(const WorkMeter& meter, std::size_t changes)
      : meter_(&meter), end_(meter.total() + WorkMeter::amount(Work::Change, changes)) {}

  void extend(std::int64_t work) { end_ += work; }
  bool is_spent() const { return meter_->total() >= end_; }

 private:
  const WorkMeter* meter_;
  std::int64_t end_;
};

}  // namespace sluice
