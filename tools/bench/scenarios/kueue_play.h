#pragma once

#include <cstddef>
#include <optional>
#include <queue>
#include <vector>

#include "tools/bench/harness/timing.h"
#include "tools/bench/scenarios/kueue.h"

namespace sluice::bench {

// One run of a load, over either API. It says what is due and plays the units' owners: a unit
// finishes its run time after its admission event, and a preempted one is released at once and
// starts over. Its clock starts when it is made.
class KueuePlay {
 public:
  struct Unit {
    const UnitClass* type = nullptr;
    std::size_t queue = 0;
    double due = 0;
    std::optional<double> first_admitted;
    std::optional<double> reserved_since;
    Revision running_epoch{};  // None once its finish or release has been asked for.
    bool finished = false;
  };
  struct Request {
    enum class Type : std::uint8_t { Submit, Finish, Release };

    Type type = Type::Submit;
    std::size_t index = 0;
    Revision epoch{};  // Of the run that it ends.
  };

  explicit KueuePlay(const KueueLoad& load);

  const Unit& unit(std::size_t index) const { return units_.at(index); }
  bool is_over() const { return finished_ == units_.size(); }

  std::vector<Request> take_due();
  std::optional<Duration> time_until_due() const;  // Nothing if that depends on the server.
  // Takes each event of each unit. Fails unless it is admitted within the quota and finishes once.
  Result<> follow(std::size_t index, Cause cause, Revision revision);

  void report_to(Report& report) const;  // The wall time ends here.

 private:
  struct RunEnd {
    double due = 0;
    std::size_t index = 0;
    Revision epoch{};

    bool operator>(const RunEnd& other) const { return due > other.due; }
  };

  void stop(std::size_t index, Request::Type how);
  Result<> reserve(std::size_t index, Revision revision);
  Result<> give_back(std::size_t index, bool finished);

  const KueueLoad& load_;
  std::vector<Unit> units_;  // In the order in which they are due.
  std::priority_queue<RunEnd, std::vector<RunEnd>, std::greater<>> ends_;
  std::vector<Request> due_;
  std::vector<std::size_t> cohort_cores_;  // Reserved, as the events tell.
  Stopwatch clock_;
  std::size_t submitted_ = 0;
  std::size_t finished_ = 0;
  std::size_t preemptions_ = 0;
  double reserved_core_seconds_ = 0;
};

}  // namespace sluice::bench
