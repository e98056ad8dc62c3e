#include "tools/serve/log/rate_limit.h"

#include <algorithm>
#include <utility>

#include "net/address/steady_now.h"
#include "tools/serve/log/log.h"

namespace sluice {
namespace {

// A topic may have this many events at once, and then one in each interval.
constexpr int event_burst = 100;
constexpr Duration event_interval = std::chrono::seconds(1);
constexpr Duration report_delay = std::chrono::seconds(10);

}  // namespace

bool LogRateLimit::admits(service::Severity severity, const std::string& topic) {
  if (!is_logged(severity)) return false;
  const Instant now = steady_now();
  Allowance& allowance = topics_[topic];
  const Instant whole_again = std::max(allowance.whole_again, now) + event_interval;
  if (whole_again - now <= event_burst * event_interval) {
    allowance.whole_again = whole_again;
    return true;
  }
  ++allowance.suppressed;
  if (!report_timer_.running()) report_timer_.start(report_delay);
  return false;
}

void LogRateLimit::report() {
  for (auto& [topic, allowance] : topics_) {
    if (allowance.suppressed == 0) continue;
    write_log(
        service::Severity::Warning, "suppressed",
        {{"topic", topic}, {"count", std::to_string(std::exchange(allowance.suppressed, 0))}});
  }
}

}  // namespace sluice
