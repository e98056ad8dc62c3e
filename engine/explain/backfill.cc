#include "engine/explain/backfill.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "engine/explain/wording.h"
#include "engine/model/annotations.h"
#include "engine/model/limits.h"

namespace sluice::explain {
namespace {

// A tree at rest has most of its plans worked out already.
constexpr std::size_t planning_changes_max = 8 * limits::cascade_changes_max;
constexpr std::size_t passers_looked_at_max = 2000;

struct Passers {
  absl::btree_set<Revision> units;
  const Object* latest = nullptr;
  const QuotaNode* above_all = nullptr;  // The lowest node that has their queues and the unit's.
  std::size_t looks_left = passers_looked_at_max;

  void add_those_of(const TreeQueue& queue, const Pair& pair, QueueOrder passed) {
    const UnitsInOrder& reserved = queue.book->reserved;
    for (auto at = reserved.upper_bound(passed); at != reserved.end() && looks_left > 0; ++at) {
      --looks_left;
      const Object& unit = *at->second;
      const Charge charge = charge_of(unit, *status_of(unit).admission);
      const auto* part = std::ranges::find(charge, pair, &PairAmount::pair);
      if (status_of(unit).reserved_at < passed.position || part == charge.end() ||
          part->amount == 0) {
        continue;
      }
      units.insert(unit.metadata().created_at);
      if (latest == nullptr || status_of(*latest).reserved_at < status_of(unit).reserved_at) {
        latest = &unit;
      }
      while (!is_within(*queue.node, *above_all)) above_all = above_all->parent;
    }
  }
};

}  // namespace

const Planner* planner_now(const Inquiry& inquiry, const Books& books, const TreeQueue& queue) {
  if (queue.scope == nullptr) return nullptr;
  Planner& planner = Planner::of(queue);
  const Budget budget(books.meter(), planning_changes_max);
  return planner.update(books, inquiry.now.wall, budget) ? &planner : nullptr;
}

BackfillPlan describe_plan(const Inquiry& inquiry, Books& books, const Plan& plan) {
  BackfillPlan told{key_of(*plan.scope->root), summarize(inquiry, books, *plan.unit), plan.start()};
  const Duration time = declared_time(*plan.unit);
  if (told.start && time != no_declared_time) told.end = *told.start + time;
  told.unit.amounts = {};
  for (const auto& [cell, amount] : plan.needs) {
    const auto& [flavor, resource] = cell->pair;
    add_to(told.unit.amounts, resource, amount);
    if (std::ranges::count(told.unit.flavors, flavor) == 0) told.unit.flavors.push_back(flavor);
    const Load spare = plan.spare(*plan.scope->root->find(cell->number));
    told.spare.push_back({resource, flavor, saturate(std::max<Load>(0, spare))});
  }
  return told;
}

List<BackfillPlan> plans_in(const Inquiry& inquiry, Books& books, CohortTree& tree) {
  List<BackfillPlan> plans;
  const Budget budget(books.meter(), planning_changes_max);
  for (BackfillScope& scope : tree.scopes()) {
    Planner& planner = Planner::of(tree, scope);
    if (budget.is_spent() || !planner.update(books, inquiry.now.wall, budget)) break;
    if (const Plan* plan = planner.plan()) plans.push_back(describe_plan(inquiry, books, *plan));
  }
  return plans;
}

std::string when_planned(const Plan& plan) {
  const std::optional<Timestamp> start = plan.start();
  if (!start) return "once units that declare no run time have ended";
  if (*start == plan.now) return "as soon as the units that are due to end have done so";
  return fmt::format("in {} ({})", format_age(*start - plan.now), format_timestamp(*start));
}

std::optional<Duration> limit_to_pass(const Plan& plan, const Object& unit) {
  using std::chrono::seconds;
  if (!plan.start() || plan.time_left() < seconds(1)) return std::nullopt;
  const seconds used(status_of(unit).accumulated_past_execution_time_seconds.value_or(0));
  return std::min(std::chrono::floor<seconds>(plan.time_left()) + used,
                  seconds(std::numeric_limits<std::int32_t>::max()));
}

std::optional<std::string> note_on_being_passed(const Inquiry& inquiry, const Contender& contender,
                                                const FlavorStanding& flavor) {
  const TreeQueue& own = contender.queue;
  Passers passers{.above_all = own.node};
  for (const ResourceStanding& resource : flavor.resources) {
    const Cell& cell = *own.node->find({flavor.name, resource.name});
    if (resource.missing == 0) continue;
    for (const TreeQueue* queue : own.tree->queues_with(cell)) {
      // One that shares the unit's plan has passed by right, and one beyond its limit takes
      // nothing.
      const bool shares_plan = own.scope != nullptr && queue->scope == own.scope;
      const bool competes = resource.limit != QuotaField::BorrowingLimit || queue == &own;
      if (competes && !shares_plan)
        passers.add_those_of(*queue, cell.pair, order_of(contender.unit));
    }
  }
  if (passers.latest == nullptr) return std::nullopt;
  const std::string latest = mention(inquiry, passers.latest->key());
  return fmt::format(
      "Others keep passing it, and may do so for ever: {} admitted while it waited. Backfill would "
      "keep its turn: give {} the annotation {}={}.",
      passers.units.size() == 1
          ? fmt::format("{} is behind it in order, and was", latest)
          : fmt::format("{} running units behind it in order, lately {}, were",
                        passers.units.size(), latest),
      to_string(key_of(*passers.above_all)), annotation::backfill, annotation::backfill_arrival);
}

}  // namespace sluice::explain
