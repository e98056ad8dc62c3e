#include "net/service/searches.h"

#include <set>
#include <utility>

#include "engine/explain/unit_search.h"
#include "storage/snapshot_search.h"

namespace sluice::service {
namespace {

// Further ones are refused with a retryable error.
constexpr std::size_t searches_max = 64;

}  // namespace

struct Searches::Search {
  UnitSearch rest;  // Its place and its limit follow what has been found.
  Return<FoundUnits> to;
  std::vector<ObjectPtr> units;
  std::optional<storage::FinishedSearch> finished;

  void add(const std::vector<ObjectPtr>& more) {
    units.insert(units.end(), more.begin(), more.end());
    rest.limit -= more.size();
  }
};

Searches::Searches(Executor& executor, Pipeline& pipeline, Workers& workers,
                   std::function<Result<>()> check_ready)
    : executor_(executor),
      pipeline_(pipeline),
      workers_(workers),
      check_ready_(std::move(check_ready)) {}

void Searches::start(UnitSearch search, Return<FoundUnits> to) {
  if (under_way_ == searches_max) {
    return pipeline_.answer(
        std::move(to), fail(Code::Unavailable, "too many searches are under way; try again soon"));
  }
  ++under_way_;
  ++search.limit;  // One more tells whether there is a next page.
  await_turn(std::make_shared<Search>(Search{std::move(search), std::move(to)}));
}

void Searches::await_turn(SearchPtr search) {
  in_engine_.push_back(std::move(search));
  if (!std::exchange(has_turn_, true)) executor_.defer([this] { take_turn(); });
}

void Searches::take_turn() {
  for (bool has_stepped = false; !has_stepped && !in_engine_.empty();) {
    const SearchPtr search = std::move(in_engine_.front());
    in_engine_.pop_front();
    has_stepped = may_go_on(search);
    if (has_stepped) step_in_engine(search);
  }
  has_turn_ = !in_engine_.empty();
  if (has_turn_) executor_.defer([this] { take_turn(); });
}

void Searches::step_in_engine(const SearchPtr& search) {
  UnitSearch& rest = search->rest;
  SearchStep step = pipeline_.engine().search(rest);
  search->add(step.units);
  rest.after = step.reached;
  if (rest.limit > 0 && rest.after.group != SearchGroup::Finished) return await_turn(search);
  if (rest.limit > 0 && rest.takes(Phase::Finished)) {
    search->finished.emplace(rest, std::move(step.local_queues));
  }
  pipeline_.after_durable([this, search](const Error* failure) {
    if (failure != nullptr) return end(search, Pipeline::lost(*failure, false));
    search->finished ? step_in_store(search) : answer(search);
  });
}

void Searches::step_in_store(const SearchPtr& search) {
  if (!may_go_on(search)) return;
  // The lane must not own the search, whose caller belongs to the loop.
  storage::FinishedSearch& finished = *search->finished;
  workers_.read<bool>([&finished](storage::Snapshot& snapshot) { return finished.step(snapshot); },
                      [this, search](const Result<bool>& is_complete) {
                        if (!is_complete) return end(search, tl::unexpected(is_complete.error()));
                        if (!*is_complete) return step_in_store(search);
                        search->add(search->finished->units());
                        answer(search);
                      });
}

bool Searches::may_go_on(const SearchPtr& search) {
  const Caller& caller = *search->to.caller;
  const Result<> ready =
      caller.permissions.and_then([this](const Permissions&) { return check_ready_(); });
  if (caller.open && ready) return true;
  end(search, ready.map([] { return FoundUnits(); }));
  return false;
}

void Searches::answer(const SearchPtr& search) {
  FoundUnits found{std::move(search->units)};
  if (search->rest.limit == 0) {
    found.units.pop_back();
    found.next = search_place_of(*found.units.back());
  }
  // A unit that has moved on between two steps may have been found by both.
  std::set<Key> seen;
  std::erase_if(found.units,
                [&](const ObjectPtr& unit) { return !seen.insert(unit->key()).second; });
  end(search, std::move(found));
}

void Searches::end(const SearchPtr& search, Result<FoundUnits> result) {
  --under_way_;
  search->to(std::move(result));
}

}  // namespace sluice::service
