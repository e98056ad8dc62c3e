#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "engine/model/unit_search.h"
#include "net/service/pipeline.h"
#include "net/service/workers.h"

namespace sluice::service {

// Runs searches of units in bounded steps: first through the engine, where all of them together
// take one step in a turn of the loop, and then through the store, off the loop. One whose session
// has ended takes no further step.
class Searches {
 public:
  // `check_ready` says whether the pipeline may be used.
  Searches(Executor& executor, Pipeline& pipeline, Workers& workers,
           std::function<Result<>()> check_ready);

  // Requires a ready service, and a limit above zero.
  void start(UnitSearch search, Return<FoundUnits> to);

 private:
  struct Search;
  using SearchPtr = std::shared_ptr<Search>;

  void await_turn(SearchPtr search);
  void take_turn();
  void step_in_engine(const SearchPtr& search);
  void step_in_store(const SearchPtr& search);
  bool may_go_on(const SearchPtr& search);  // If not, it has been ended.
  void answer(const SearchPtr& search);
  void end(const SearchPtr& search, Result<FoundUnits> result);

  Executor& executor_;
  Pipeline& pipeline_;
  Workers& workers_;
  std::function<Result<>()> check_ready_;
  std::deque<SearchPtr> in_engine_;
  bool has_turn_ = false;  // A call of take_turn() is due.
  std::size_t under_way_ = 0;
};

}  // namespace sluice::service
