#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "engine/books/unit_state.h"

// What a cluster queue asks of the owners of its units, and what they have in it.
namespace sluice {

struct OwnerRules {
  std::optional<Duration> half_life;  // Set if they take turns.
  Amounts cap;

  bool any() const { return half_life || !cap.empty(); }
  bool operator==(const OwnerRules&) const = default;
};

// Waiting units that the rules and the limits of arrays treat alike: all may start, or none.
struct Party {
  Text owner;
  std::int32_t priority = 0;  // If owners take turns.
  Text array;                 // If that has a limit.
  std::int64_t array_limit = 0;
  std::vector<Amount> capped;  // What each asks for of the cap's resources.

  auto operator<=>(const Party&) const = default;
};

// Empty if neither applies to the unit.
std::optional<Party> party_of(const Object& unit, const OwnerRules& rules,
                              const ResourceSettings& settings);

// Of the units that are reserved in a queue or hold quota there.
class OwnerBooks {
 public:
  using Loads = std::map<Text, Load>;  // By resource.

  OwnerRules rules;  // Amounts are counted only while there are any.

  // `sign` is 1 to enter the unit and -1 to take it out.
  void count(const Object& unit, const Admission& admission, int sign);

  const std::map<Text, Loads>& by_owner() const { return by_owner_; }
  Load used(const Text& owner, const Text& resource) const;
  bool is_array_full(const Party& party) const;
  // The first entry of the cap that one more of the party's units would pass, or null.
  const ResourceAmount* cap_in_the_way(const Party& party) const;
  bool lets_start(const Party& party) const {
    return !is_array_full(party) && cap_in_the_way(party) == nullptr;
  }

  bool operator==(const OwnerBooks&) const = default;

 private:
  std::map<Text, Loads> by_owner_;                          // Without zeros.
  std::map<std::pair<Text, Text>, std::int64_t> by_array_;  // By owner and name.
};

}  // namespace sluice
