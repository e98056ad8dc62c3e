#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "engine/foresight/rehearsal.h"

namespace sluice::foresight {

// Looks for the least change that admits a unit, by trying changes out. A change is a number of
// steps on each of some dials.
//
// More does not always help: it may let in a larger unit that is ahead. So a bisection only
// narrows, and it takes trying every lower setting to prove one the least.
class Search {
 public:
  using Steps = std::vector<std::int64_t>;
  using Edit = std::function<std::vector<Operation>(const Steps&)>;

  struct Attempt {
    bool admits = false;
    Rehearsal::Doubt doubt = Rehearsal::Doubt::None;
    std::int64_t preempts = 0;
    std::int64_t also_admits = 0;
  };

  Search(Rehearsal& rehearsal, Key unit, Edit edit)
      : rehearsal_(rehearsal), unit_(std::move(unit)), edit_(std::move(edit)) {}

  const Attempt& attempt(const Steps& steps);
  // The first doubt of any attempt.
  Rehearsal::Doubt doubt() const { return doubt_; }

  // Lowers each dial in turn, trying `likely` early. Requires steps that admit, and keeps them so.
  void narrow(Steps& steps, const Steps& likely);
  // Moves a dial to any lower setting that admits, until none does. False if that is left in doubt.
  bool prove(Steps& steps);

 private:
  Attempt try_out(const Steps& steps);

  Rehearsal& rehearsal_;
  Key unit_;
  Edit edit_;
  std::map<Steps, Attempt> attempts_;
  Rehearsal::Doubt doubt_ = Rehearsal::Doubt::None;
};

}  // namespace sluice::foresight
