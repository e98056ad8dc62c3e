// Shutdown drains: once it is asked for, no new work is taken, and every accepted request and every
// watch gets a final answer. Only a failing disk excuses an error or an unknown outcome.

#include "tests/simulation/checkers/checkers.h"

namespace sluice::test {
namespace {

Breach check_span(const Span& span, const Stop& stop) {
  if (span.begun > stop.stopped || span.ended < stop.asked) return {};
  if (span.begun > stop.asked) {
    return span.ending == Ending::Answered ? " was taken during a shutdown" : Breach();
  }
  if (span.ending == Ending::Dropped || span.ending == Ending::Open) {
    return " was dropped by a shutdown";
  }
  if (span.ending == Ending::InDoubt && !stop.disk_failed) {
    return " was left in doubt by a shutdown";
  }
  return {};
}

}  // namespace

Breach check_drains(const History& history, const Timeline& /*timeline*/) {
  for (const Stop& stop : history.stops) {
    if (stop.asked == never) continue;
    if (!stop.result && !stop.disk_failed) {
      return "a shutdown failed: " + to_string(stop.result.error());
    }
    for (const Request& request : history.requests) {
      for (const Span& attempt : request.attempts) {
        if (const Breach breach = check_span(attempt, stop)) return request.name() + *breach;
      }
    }
    for (const Subscription& watch : history.subscriptions) {
      if (const Breach breach = check_span(watch.span, stop)) return "a watch" + *breach;
    }
  }
  return {};
}

}  // namespace sluice::test
