#include "engine/admission/turns.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <tuple>

#include "engine/model/sorted.h"

namespace sluice {
namespace {

constexpr double share_scale = 1e6;
constexpr std::size_t owners_kept_max = 1000;  // So that a status stays small.

const OwnerTurns* stored_turns(const TreeQueue& queue) {
  return queue.book->object->status_as<QueueStatus>().owner_turns.get();
}

// In microseconds: what a share of 1 adds up to, if it is kept for ever.
double whole_time(const TreeQueue& queue) {
  return static_cast<double>(queue.book->owners.rules.half_life->count()) / std::numbers::ln2;
}

// Its share now, plus its average share of late. The lowest goes first.
double weight_of(const TreeQueue& queue, const OwnerUse& use) {
  return use.share_millionths / share_scale +
         static_cast<double>(use.recent.count()) / whole_time(queue);
}

double weight_of(const TreeQueue& queue, const Text& owner) {
  const OwnerTurns* turns = queue.book->owners.rules.half_life ? stored_turns(queue) : nullptr;
  if (turns == nullptr) return 0;
  const OwnerUse* use = std::ranges::lower_bound(turns->owners, owner, {}, &OwnerUse::name);
  return use != turns->owners.end() && use->name == owner ? weight_of(queue, *use) : 0;
}

std::int32_t largest_share(const TreeQueue& queue, const OwnerBooks::Loads& loads) {
  double largest = 0;
  for (const auto& [resource, load] : loads) {
    Load most = 0;
    for (const Cell& cell : queue.node->cells) {
      if (cell.pair.resource == resource) most += cell.potential;
    }
    largest =
        std::max(largest, static_cast<double>(load) / static_cast<double>(std::max(most, load)));
  }
  return static_cast<std::int32_t>(std::ceil(largest * share_scale));
}

}  // namespace

bool has_parties(const TreeQueue& queue) {
  const auto has_parts = [](const SearchIndex* index) {
    return index != nullptr && !index->parts().empty();
  };
  if (!queue.orders_by_usage) return has_parts(queue.book->index.get());
  return std::ranges::any_of(queue.book->local_queues, [&](const auto& local) {
    return has_parts(local.second->ready.index());
  });
}

void add_parts(const Books& books, const TreeQueue& queue, Indexes& indexes) {
  const auto is_whole = [](const IndexInLine& each) { return each.index->parts().empty(); };
  if (std::ranges::all_of(indexes, is_whole)) return;
  struct Placed {
    std::tuple<double, std::int64_t, double> place;  // Usage, negated priority, and the owner's.
    SearchIndex* index = nullptr;
  };
  std::vector<Placed> line;
  for (const IndexInLine& each : indexes) {
    line.push_back({{each.usage, 0, 0}, each.index});
    books.meter().add(Work::Step, each.index->parts().size());
    for (const auto& [party, part] : each.index->parts()) {
      if (!queue.book->owners.lets_start(party)) continue;
      line.push_back(
          {{each.usage, -std::int64_t{party.priority}, weight_of(queue, party.owner)}, part.get()});
    }
  }
  std::ranges::stable_sort(line, {}, &Placed::place);
  // Searches only compare usages, so the number of a place can stand for it.
  indexes.clear();
  double number = 0;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (i > 0 && line[i].place != line[i - 1].place) ++number;
    indexes.push_back({line[i].index, number});
  }
}

OwnerTurns turns_at(const TreeQueue& queue, Timestamp now) {
  OwnerTurns turns{.last_update = now};
  if (const OwnerTurns* stored = stored_turns(queue)) {
    const Duration elapsed = std::max(now - stored->last_update, Duration::zero());
    const double faded = -std::expm1(-static_cast<double>(elapsed.count()) / whole_time(queue));
    for (const OwnerUse& use : stored->owners) {
      const double recent = static_cast<double>(use.recent.count()) * (1 - faded) +
                            use.share_millionths / share_scale * whole_time(queue) * faded;
      if (recent < 1) continue;
      turns.owners.push_back({use.name, 0, Duration(std::llround(recent))});
    }
  }
  for (const auto& [owner, loads] : queue.book->owners.by_owner()) {
    sorted_entry(turns.owners, owner).share_millionths = largest_share(queue, loads);
  }
  queue.tree->meter().add(Work::Step, turns.owners.size());
  while (turns.owners.size() > owners_kept_max) {
    const auto weight = [&](const OwnerUse& use) { return weight_of(queue, use); };
    const Text least = std::ranges::min_element(turns.owners, {}, weight)->name;
    turns.owners.erase_if([&](const OwnerUse& use) { return use.name == least; });
  }
  return turns;
}

const ResourceAmount* cap_below(const Books& books, const TreeQueue& queue, const Object& unit) {
  const OwnerRules& rules = queue.book->owners.rules;
  if (rules.cap.empty()) return nullptr;
  const std::optional<Party> party = party_of(unit, rules, books.settings().resources);
  for (std::size_t i = 0; party && i < rules.cap.size(); ++i) {
    if (party->capped[i] > rules.cap[i].amount) return &rules.cap[i];
  }
  return nullptr;
}

}  // namespace sluice
