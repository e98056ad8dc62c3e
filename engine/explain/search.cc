#include "engine/explain/search.h"

#include <algorithm>
#include <set>

namespace sluice::explain {
namespace {

using Doubt = ScratchEngine::Doubt;

std::vector<Operation> releases_in(const CohortTree& tree) {
  std::vector<Operation> releases;
  for (const TreeQueue& queue : tree.queues()) {
    const auto has_evicted = [](const auto& pair) { return pair.second.evicted > 0; };
    if (std::ranges::none_of(queue.book->pairs, has_evicted)) continue;
    for (const auto& [order, unit] : queue.book->reserved) {
      if (is_evicted(*unit)) releases.emplace_back(unit->key(), op::Release{.force = true});
    }
  }
  return releases;
}

}  // namespace

const Search::Attempt& Search::attempt(const Steps& steps) {
  const auto [place, is_new] = attempts_.try_emplace(steps);
  const bool changes_anything = std::ranges::any_of(steps, [](auto n) { return n > 0; });
  if (is_new && changes_anything) place->second = try_out(steps);
  if (doubt_ == Doubt::None) doubt_ = place->second.doubt;
  return place->second;
}

Search::Attempt Search::try_out(const Steps& steps) {
  if (!scratch_.has_work_left()) return {.doubt = Doubt::Work};
  const ScratchEngine::Trial trial(scratch_);
  Books& books = scratch_.books();
  const auto unit = [&]() -> const Object& { return *books.objects().find(unit_); };
  if (!scratch_.apply(edit_(steps))) return {};
  while (scratch_.doubt() == Doubt::None && status_of(unit()).hold) {
    const TreeQueue& queue = books.forest().in_tree(*books.cluster_queue_of(unit()));
    const std::vector<Operation> releases = releases_in(*queue.tree);
    if (releases.empty() || !scratch_.apply(releases)) return {};
  }
  if (scratch_.doubt() != Doubt::None) return {.doubt = scratch_.doubt()};
  if (!is_reserved(unit()) || is_evicted(unit())) return {};

  Attempt done{.admits = true};
  std::set<Key> preempted;
  for (const Change& change : trial.changes()) {
    if (change.cause == Cause::Preempted) preempted.insert(change.key());
    const bool reserves = change.cause == Cause::Admitted || change.cause == Cause::Reserved;
    if (reserves && change.key() != unit_ && !preempted.contains(change.key())) ++done.also_admits;
  }
  done.preempts = std::ssize(preempted);
  return done;
}

void Search::narrow(Steps& steps, const Steps& likely) {
  for (std::size_t variable = 0; variable < steps.size(); ++variable) {
    std::int64_t fails = -1;
    const auto probe = [&](std::int64_t setting) {
      if (setting <= fails || setting >= steps[variable]) return;
      Steps lower = steps;
      lower[variable] = setting;
      (attempt(lower).admits ? steps[variable] : fails) = setting;
    };
    for (const std::int64_t setting :
         {std::int64_t{0}, likely[variable], likely[variable] - 1, steps[variable] - 1}) {
      probe(setting);
    }
    while (steps[variable] - fails > 1) probe(fails + (steps[variable] - fails) / 2);
  }
}

bool Search::prove(Steps& steps) {
  for (std::size_t variable = 0; variable < steps.size();) {
    Steps lower = steps;
    for (lower[variable] = 0; lower[variable] < steps[variable]; ++lower[variable]) {
      const Attempt& tried = attempt(lower);
      if (tried.doubt != Doubt::None) return false;
      if (tried.admits) break;
    }
    // What failed beside the higher setting may work beside this one.
    variable = lower == steps ? variable + 1 : 0;
    steps = std::move(lower);
  }
  return true;
}

}  // namespace sluice::explain
