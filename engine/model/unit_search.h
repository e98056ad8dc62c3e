#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/object.h"

// A search lists units in the order in which people look for them. Unlike a Filter it takes a part
// of a name, and it cannot be watched or asked of the past.
namespace sluice {

// The first two are ordered by priority and arrival, and the last from the newest finish.
enum class SearchGroup : std::uint8_t { Reserving, Waiting, Finished };

// A place in that order. The default is before every unit of the group.
struct SearchPlace {
  SearchGroup group = SearchGroup::Reserving;
  std::int32_t priority = std::numeric_limits<std::int32_t>::max();
  Revision position{};
  Timestamp finished = Timestamp::max();  // These two place a finished unit.
  Key unit;
};

// Every part must hold; an empty part holds for all.
struct UnitSearch {
  std::vector<Text> namespaces;
  std::string name_part;
  Text local_queue;
  Text cluster_queue;  // In which it has quota, or else to which its local queue leads.
  Text owner;
  std::vector<Phase> phases;
  Text outcome;
  SearchPlace after;
  std::size_t limit = 0;

  bool covers(std::string_view ns) const;
  bool takes(Phase phase) const;
  bool takes_name(std::string_view ns, std::string_view name) const;
  bool takes_definition(const Text& its_owner, const Text& its_queue) const;
  // All but the cluster queue and the place, which the unit alone does not tell.
  bool takes(const Object& unit) const;
};

struct FoundUnits {
  std::vector<ObjectPtr> units;     // They may lack their large fields.
  std::optional<SearchPlace> next;  // If there are more: the place of the last of these.
};

}  // namespace sluice
