#include "engine/explain/remedies.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <limits>
#include <numeric>
#include <set>
#include <tuple>

#include "engine/explain/search.h"
#include "engine/explain/wording.h"

namespace sluice::explain {
namespace {

using Steps = Search::Steps;

constexpr std::size_t quota_searches_max = 6;
constexpr Amount raise_max = unlimited / 4;  // So that no sum below overflows.

struct Variable {
  QuotaRaise raise;  // Without its `to`.
  Amount missing = 0;
  std::pair<bool, double> distance;

  bool raises_the_same_as(const Variable& other) const {
    return raise.object == other.raise.object && raise.field == other.raise.field &&
           raise.flavor == other.raise.flavor && raise.resource == other.raise.resource;
  }
};
using Variables = std::vector<Variable>;

struct Scale {
  Amount step = 0;    // It divides every request and quota, so settings in between add nothing.
  Amount wanted = 0;  // By all units together.
};

// What the searches need to know of all the units in the copy.
struct Census {
  std::map<Text, Scale> scales;  // By resource.
  std::set<std::int32_t> priorities;
  std::int64_t units = 0;

  Census(Books& books, const CohortTree& tree) {
    const auto divides = [&](const Text& resource, Amount amount) {
      if (amount != unlimited) scales[resource].step = std::gcd(scales[resource].step, amount);
    };
    books.objects().scan({Kind::Unit}, [&](const ObjectPtr& unit) {
      ++units;
      priorities.insert(priority_of(*unit));
      for (const PodSetDemand& own : demand_of(*unit, books.settings().resources)) {
        for (const auto& [resource, amount] : own.per_pod) {
          const Amount total = saturating_multiply(amount, own.count);
          divides(resource, own.pod_set->min_count ? amount : total);
          scales[resource].wanted =
              std::min(raise_max, saturating_add(scales[resource].wanted, total));
        }
      }
      return true;
    });
    for (const QuotaNode& node : tree.quota().nodes()) {
      for (const Cell& cell : node.cells) {
        for (const Amount amount : {cell.nominal, cell.borrowing_limit, cell.guaranteed,
                                    saturate(cell.usage(UsageKind::Committed))}) {
          divides(cell.pair.resource, amount);
        }
      }
    }
    for (auto& [resource, scale] : scales) scale.step = std::max<Amount>(1, scale.step);
  }
};

void add_variable(Variables& variables, const Variable& variable) {
  if (variable.raise.from > raise_max || variable.missing > raise_max) return;
  for (Variable& known : variables) {
    if (!known.raises_the_same_as(variable)) continue;
    if (variable.missing > known.missing) known = variable;
    return;
  }
  variables.push_back(variable);
}

void add_nominal_variable(Variables& variables, const Cell& cell,
                          const ResourceStanding& resource) {
  const QuotaRaise raise{cell.pair.resource, cell.pair.flavor, key_of(*cell.node),
                         QuotaField::NominalQuota, cell.nominal};
  add_variable(variables, {raise, resource.missing, distance(resource)});
}

using Flavors = std::vector<const FlavorStanding*>;  // One for each choice.

Variables nominal_variables(const TreeQueue& queue, const Flavors& flavors) {
  Variables variables;
  // The units ahead must be admitted first, whatever they ask for.
  if (queue.is_strict()) {
    for (const Cell& cell : queue.node->cells) {
      if (cell.listed) add_nominal_variable(variables, cell, {});
    }
  }
  for (const FlavorStanding* flavor : flavors) {
    for (const ResourceStanding& resource : flavor->resources) {
      add_nominal_variable(variables, *queue.node->find({flavor->name, resource.name}), resource);
    }
  }
  // What is not short is turned back first. Less of one resource may take more of another, so the
  // scarcest comes next.
  std::ranges::stable_sort(variables, std::greater(), [](const Variable& variable) {
    return std::pair(variable.missing == 0, variable.distance);
  });
  return variables;
}

// Empty unless borrowing limits are all that binds.
Variables borrowing_variables(const TreeQueue& queue, const Flavors& flavors) {
  Variables variables;
  for (const FlavorStanding* flavor : flavors) {
    for (const ResourceStanding& resource : flavor->resources) {
      if (resource.missing == 0) continue;
      if (resource.limit != QuotaField::BorrowingLimit) return {};
      const Cell* cell = queue.node->find({flavor->name, resource.name});
      while (key_of(*cell->node) != resource.limited_by) cell = cell->parent;
      add_variable(variables, {{resource.name, flavor->name, resource.limited_by,
                                QuotaField::BorrowingLimit, cell->borrowing_limit},
                               resource.missing});
    }
  }
  return variables;
}

// The nearest flavors, and then each other one in place of its group's nearest.
std::vector<Variables> ways_to_raise(const TreeQueue& queue, const std::vector<Choice>& choices) {
  Flavors nearest;
  for (const Choice& choice : choices) {
    if (!choice.nearest) return {};
    nearest.push_back(&choice.flavors[*choice.nearest]);
  }
  std::vector<Variables> ways;
  const auto add = [&](const Flavors& flavors) {
    for (const Variables& variables :
         {borrowing_variables(queue, flavors), nominal_variables(queue, flavors)}) {
      if (!variables.empty() && ways.size() < quota_searches_max) ways.push_back(variables);
    }
  };
  add(nearest);
  for (std::size_t i = 0; i < choices.size(); ++i) {
    for (const FlavorStanding& other : choices[i].flavors) {
      if (&other == nearest[i] || !is_short(other) || !is_short(*nearest[i])) continue;
      Flavors flavors = nearest;
      flavors[i] = &other;
      add(flavors);
    }
  }
  return ways;
}

void set_quota(Definition& definition, const QuotaRaise& raise) {
  auto* queue = std::get_if<ClusterQueueSpec>(&definition.spec);
  List<ResourceGroup>& groups = queue != nullptr
                                    ? queue->resource_groups
                                    : std::get<CohortSpec>(definition.spec).resource_groups;
  for (ResourceGroup& group : groups.edit()) {
    for (FlavorQuotas& flavor : group.flavors.edit()) {
      const ResourceQuota* listed = find_named(flavor.resources, raise.resource);
      if (flavor.name != raise.flavor || listed == nullptr) continue;
      ResourceQuota quota = *listed;
      const Quantity raised{format_amount(raise.resource, raise.to)};
      if (raise.field == QuotaField::NominalQuota) quota.nominal_quota = raised;
      if (raise.field == QuotaField::BorrowingLimit) quota.borrowing_limit = raised;
      put_named(flavor.resources, std::move(quota));
    }
  }
}

std::string summary_of(const Remedy& remedy, std::int32_t priority_now) {
  std::string text;
  if (remedy.priority) {
    text = fmt::format("Raise its priority from {} to {}", priority_now, *remedy.priority);
  }
  if (remedy.time_limit) {
    text = fmt::format("Give it a time limit of {} or less", format_duration(*remedy.time_limit));
  }
  const QuotaRaise* previous = nullptr;
  for (const QuotaRaise& raise : remedy.quota) {
    const bool is_other_object = previous == nullptr || previous->object != raise.object;
    if (is_other_object) {
      text +=
          fmt::format("{} the {} of {}", previous == nullptr ? "Raise" : "; and",
                      raise.field == QuotaField::NominalQuota ? "nominalQuota" : "borrowingLimit",
                      to_string(raise.object));
    }
    if (is_other_object || previous->flavor != raise.flavor) {
      text += fmt::format("{} in flavor {}:", is_other_object ? "" : "; and", raise.flavor);
    } else {
      text += ',';
    }
    text +=
        fmt::format(" {} from {} to {}", raise.resource, format_amount(raise.resource, raise.from),
                    format_amount(raise.resource, raise.to));
    previous = &raise;
  }
  if (remedy.preempts > 0) text += ". That preempts " + counted(remedy.preempts, "unit");
  if (remedy.also_admits > 0) {
    text += fmt::format("{} admits {} too", remedy.preempts > 0 ? ", and" : ". That",
                        counted(remedy.also_admits, "other unit"));
  }
  return text + '.';
}

class RemedyFinder {
 public:
  RemedyFinder(ScratchEngine& scratch, Explanation& explanation)
      : scratch_(scratch),
        books_(scratch.books()),
        explanation_(explanation),
        unit_(books_.objects().find(explanation.unit)),
        census_(books_, *queue().tree) {}

  void find(const std::vector<Choice>& choices, std::optional<Duration> time_limit,
            std::int64_t work) {
    const std::vector<Variables> ways = ways_to_raise(queue(), choices);
    // Each gets its part, and proofs get what is left once every remedy is found.
    std::int64_t searches = (time_limit ? 2 : 1) + std::ssize(ways);
    const auto within_its_part = [&](const auto& search) {
      const std::int64_t part = work / searches--;
      scratch_.allow(part);
      search();
      work -= part - scratch_.work_left();
    };
    if (time_limit) within_its_part([&] { try_time_limit(*time_limit); });
    within_its_part([&] { find_priority(); });
    for (const Variables& variables : ways) within_its_part([&] { find_quota(variables); });
    searches = std::ssize(finds_);
    for (Find& found : finds_) within_its_part([&] { report(found); });
  }

 private:
  struct Find {
    Search search;
    std::function<Remedy(const Steps&)> remedy_for;
    Steps steps;  // The least that admit it so far, or else the most that are worth trying.
  };

  const TreeQueue& queue() { return books_.forest().in_tree(*books_.cluster_queue_of(*unit_)); }

  std::vector<Operation> operations_for(const Remedy& remedy) const {
    std::map<Key, Box<Definition>> edited;
    if (remedy.priority) {
      Box<Definition>& definition = edited[unit_->key()] = unit_->definition;
      std::get<UnitSpec>(definition.edit().spec).priority = remedy.priority;
    }
    if (remedy.time_limit) {
      Box<Definition>& definition = edited[unit_->key()] = unit_->definition;
      std::get<UnitSpec>(definition.edit().spec).maximum_execution_time_seconds =
          static_cast<std::int32_t>(*remedy.time_limit / std::chrono::seconds(1));
    }
    for (const QuotaRaise& raise : remedy.quota) {
      const Box<Definition>& stored = books_.objects().find(raise.object)->definition;
      set_quota(edited.try_emplace(raise.object, stored).first->second.edit(), raise);
    }
    std::vector<Operation> operations;
    operations.reserve(edited.size());
    for (const auto& [key, definition] : edited)
      operations.emplace_back(key, op::Update{definition});
    return operations;
  }

  Find& begin(const std::function<Remedy(const Steps&)>& remedy_for) {
    const auto edit = [this, remedy_for](const Steps& steps) {
      return operations_for(remedy_for(steps));
    };
    return finds_.emplace_back(Find{Search(scratch_, unit_->key(), edit), remedy_for});
  }

  // It follows from the plan, so one step is all there is.
  void try_time_limit(Duration limit) {
    Find& found = begin([limit](const Steps&) { return Remedy{.time_limit = limit}; });
    found.steps = {1};
    found.search.attempt(found.steps);
  }

  // Only its place among the others' priorities matters.
  void find_priority() {
    std::vector<std::int32_t> levels{priority_of(*unit_)};
    for (const std::int32_t other : census_.priorities) {
      if (other > levels.back()) levels.push_back(other);
      if (other == levels.back() && other < std::numeric_limits<std::int32_t>::max()) {
        levels.push_back(other + 1);
      }
    }
    Find& found =
        begin([levels](const Steps& steps) { return Remedy{.priority = levels[steps[0]]}; });
    found.steps = {std::ssize(levels) - 1};
    if (found.search.attempt(found.steps).admits) found.search.narrow(found.steps, {1});
  }

  void find_quota(const Variables& variables) {
    Find& found = begin([this, variables](const Steps& steps) {
      Remedy remedy;
      for (std::size_t i = 0; i < variables.size(); ++i) {
        if (steps[i] == 0) continue;
        QuotaRaise& raise = remedy.quota.push_back(variables[i].raise);
        raise.to = raise.from + steps[i] * census_.scales.at(raise.resource).step;
      }
      std::ranges::sort(remedy.quota.edit(), {}, [](const QuotaRaise& raise) {
        return std::tie(raise.object, raise.flavor, raise.resource);
      });
      return remedy;
    });
    // What is missing, and enough for that many typical units besides.
    const auto with_room_for = [&](std::int64_t units) {
      Steps steps;
      for (const Variable& variable : variables) {
        const Scale& scale = census_.scales.at(variable.raise.resource);
        const Amount room = saturate(Load{scale.wanted} * units / census_.units);
        steps.push_back((variable.missing + room + scale.step - 1) / scale.step);
      }
      return steps;
    };
    const std::int64_t ahead = explanation_.position ? explanation_.position->in_cluster_queue : 0;
    for (std::int64_t units = 0;; units = std::min(std::max(2 * units + 1, ahead), census_.units)) {
      const Search::Attempt& tried = found.search.attempt(with_room_for(units));
      if (tried.admits) {
        found.steps = with_room_for(units);
        return found.search.narrow(found.steps, with_room_for(0));
      }
      if (tried.doubt != ScratchEngine::Doubt::None || units == census_.units) return;
    }
  }

  void report(Find& found) {
    const bool is_least = found.search.prove(found.steps);
    if (found.steps.empty() || !found.search.attempt(found.steps).admits) {
      if (found.search.doubt() == ScratchEngine::Doubt::None) return;
      explanation_.remedies_unknown = scratch_.why_unknown(found.search.doubt());
      return;
    }
    const Search::Attempt& tried = found.search.attempt(found.steps);
    Remedy remedy = found.remedy_for(found.steps);
    remedy.preempts = tried.preempts;
    remedy.also_admits = tried.also_admits;
    remedy.smallest = is_least;
    remedy.summary = summary_of(remedy, priority_of(*unit_));
    if (std::ranges::count(explanation_.remedies, remedy.summary, &Remedy::summary) == 0) {
      explanation_.remedies.push_back(std::move(remedy));
    }
  }

  ScratchEngine& scratch_;
  Books& books_;
  Explanation& explanation_;
  const ObjectPtr unit_;
  const Census census_;
  std::deque<Find> finds_;
};

}  // namespace

void add_remedies(ScratchEngine& scratch, const std::vector<Choice>& choices,
                  std::optional<Duration> time_limit, std::int64_t work, Explanation& explanation) {
  RemedyFinder(scratch, explanation).find(choices, time_limit, work);
}

}  // namespace sluice::explain
