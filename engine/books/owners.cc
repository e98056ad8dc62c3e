#include "engine/books/owners.h"

#include <algorithm>

#include "engine/books/demand.h"
#include "engine/model/annotations.h"
#include "engine/model/syntax.h"

namespace sluice {
namespace {

template <class Map>
void add_or_erase(Map& map, const typename Map::key_type& key, typename Map::mapped_type change) {
  const auto entry = map.try_emplace(key).first;
  entry->second += change;
  if (entry->second == 0) map.erase(entry);
}

}  // namespace

std::optional<Party> party_of(const Object& unit, const OwnerRules& rules,
                              const ResourceSettings& settings) {
  const Labels& annotations = unit.metadata().annotations;
  const Text* array = find_label(annotations, annotation::array);
  const Text* limit = array != nullptr ? find_label(annotations, annotation::array_limit) : nullptr;
  if (limit == nullptr && !rules.any()) return std::nullopt;

  Party party{.owner = unit.metadata().owner, .priority = rules.half_life ? priority_of(unit) : 0};
  if (limit != nullptr) {
    party.array = *array;
    party.array_limit = parse_integer(*limit).value_or(1);
  }
  if (rules.cap.empty()) return party;
  const Demand demand = demand_of(unit, settings);
  for (const ResourceAmount& cap : rules.cap) {
    Amount& total = party.capped.emplace_back();
    for (const PodSetDemand& own : demand) {
      const ResourceAmount* request = find_named(own.per_pod, cap.name);
      if (request == nullptr) continue;
      total = saturating_add(total, saturating_multiply(request->amount, own.count));
    }
  }
  return party;
}

void OwnerBooks::count(const Object& unit, const Admission& admission, int sign) {
  const Text& owner = unit.metadata().owner;
  if (const Text* array = find_label(unit.metadata().annotations, annotation::array)) {
    add_or_erase(by_array_, {owner, *array}, sign);
  }
  if (!rules.any()) return;
  Loads& loads = by_owner_[owner];
  for (const PairAmount& part : charge_of(unit, admission)) {
    add_or_erase(loads, part.pair.resource, Load{part.amount} * sign);
  }
  if (loads.empty()) by_owner_.erase(owner);
}

Load OwnerBooks::used(const Text& owner, const Text& resource) const {
  const auto loads = by_owner_.find(owner);
  if (loads == by_owner_.end()) return 0;
  const auto load = loads->second.find(resource);
  return load != loads->second.end() ? load->second : 0;
}

bool OwnerBooks::is_array_full(const Party& party) const {
  if (party.array.empty()) return false;
  const auto running = by_array_.find({party.owner, party.array});
  return running != by_array_.end() && running->second >= party.array_limit;
}

const ResourceAmount* OwnerBooks::cap_in_the_way(const Party& party) const {
  for (std::size_t i = 0; i < party.capped.size(); ++i) {
    const ResourceAmount& cap = rules.cap[i];
    if (party.capped[i] > 0 && used(party.owner, cap.name) + party.capped[i] > cap.amount) {
      return &cap;
    }
  }
  return nullptr;
}

}  // namespace sluice
