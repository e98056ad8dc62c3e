#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "engine/model/error.h"

namespace sluice::bench {

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }
  double micros() const { return seconds() * 1e6; }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// Every sample is kept, so percentiles are exact.
class Samples {
 public:
  void add(double value) { values_.push_back(value); }
  // The smallest sample that this share of all, in percent, does not exceed. Zero if there is none.
  double percentile(double percent);
  double median() { return percentile(50); }

 private:
  std::vector<double> values_;
};

// Appends a kibibyte to the file and syncs it: what the disk asks for one durable write.
Result<double> bare_sync_micros(const std::string& path);

}  // namespace sluice::bench
