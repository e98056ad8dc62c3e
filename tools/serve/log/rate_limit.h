#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "net/loop/loop.h"
#include "net/service/service.h"

namespace sluice {

// Bounds the lines that clients can cause. Each topic has an allowance of its own, so a flood of
// one hides no other. What is suppressed is counted, and the count is logged within seconds.
class LogRateLimit {
 public:
  explicit LogRateLimit(Loop& loop) : report_timer_(loop, [this] { report(); }) {}

  // Whether to log an event of the topic now. Requires that there are few topics.
  bool admits(service::Severity severity, const std::string& topic);
  void report();  // The counts, without waiting.

 private:
  struct Allowance {
    Instant whole_again;  // Each event puts this off by one interval.
    std::uint64_t suppressed = 0;
  };

  std::map<std::string, Allowance> topics_;
  Timer report_timer_;
};

}  // namespace sluice
