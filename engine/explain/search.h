#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "engine/explain/scratch_engine.h"

namespace sluice::explain {

// Looks for the least change that admits a unit, by trying changes out. A change is a number of
// steps on each of some variables.
//
// More does not always help: it may let in a larger unit that is ahead. So a bisection only
// narrows, and it takes trying every lower setting to prove one the least.
class Search {
 public:
  using Steps = std::vector<std::int64_t>;
  using Edit = std::function<std::vector<Operation>(const Steps&)>;

  struct Attempt {
    bool admits = false;
    ScratchEngine::Doubt doubt = ScratchEngine::Doubt::None;
    std::int64_t preempts = 0;
    std::int64_t also_admits = 0;
  };

  Search(ScratchEngine& scratch, Key unit, Edit edit)
      : scratch_(scratch), unit_(std::move(unit)), edit_(std::move(edit)) {}

  const Attempt& attempt(const Steps& steps);
  // The first doubt of any attempt.
  ScratchEngine::Doubt doubt() const { return doubt_; }

  // Lowers each variable in turn, trying `likely` early. Requires steps that admit, and keeps them
  // so.
  void narrow(Steps& steps, const Steps& likely);
  // Moves a variable to any lower setting that admits, until none does. False if that is left in
  // doubt.
  bool prove(Steps& steps);

 private:
  Attempt try_out(const Steps& steps);

  ScratchEngine& scratch_;
  Key unit_;
  Edit edit_;
  std::map<Steps, Attempt> attempts_;
  ScratchEngine::Doubt doubt_ = ScratchEngine::Doubt::None;
};

}  // namespace sluice::explain
