#pragma once

#include <cstdint>
#include <map>

#include "engine/model/change.h"
#include "tools/serve/log/rate_limit.h"

namespace sluice {

// Some deletions of units.
struct Deletions {
  std::int64_t count = 0;
  std::int64_t unfinished = 0;
  Revision since{};  // The revision of the first, or of their namespace's.
  Text ns;           // Empty if they are of several.
  bool in_doubt = false;

  void add(const Deletions& later);
};

// Logs one line for the units that one identity deletes in quick succession, if they are many.
// kubectl deletes each by a request of its own, so a transaction's size would not show them.
class MassDeletions {
 public:
  MassDeletions(Loop& loop, LogRateLimit& rate)
      : rate_(rate), timer_(loop, [this] { end_runs(false); }) {}

  void add(const Text& identity, const Deletions& deletions);
  void flush() { end_runs(true); }

 private:
  struct Run {
    Deletions deletions;
    Instant began;
    Instant last;
  };

  void end_runs(bool all);
  void log(const Text& identity, const Deletions& deletions);

  LogRateLimit& rate_;
  std::map<Text, Run> runs_;
  Timer timer_;
};

}  // namespace sluice
