#include "storage/codec/json/differences.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace sluice::codec {
namespace {

// The field by which the items of both lists can be told apart, or none.
std::string_view naming_field(const Json& before, const Json& after) {
  for (const std::string_view field : {"name", "type"}) {
    const auto names_each = [&](const Json& list) {
      std::set<Text> names;
      return std::ranges::all_of(list.items(), [&](const Json& item) {
        return item[field].is_string() && names.insert(item[field].text()).second;
      });
    };
    if (names_each(before) && names_each(after)) return field;
  }
  return {};
}

// The members of an object or the items of a list, each with the end of its path.
using Parts = std::vector<std::pair<std::string, Json>>;

Parts named_parts_of(const Json& value, std::string_view naming) {
  Parts parts;
  for (const Json::Member& member : value.members()) {
    parts.emplace_back('.' + member.name.str(), member.value);
  }
  for (Json item : value.items()) {
    const std::string name =
        naming.empty() ? std::to_string(parts.size()) : item.take(naming).text().str();
    parts.emplace_back('[' + name + ']', std::move(item));
  }
  return parts;
}

bool is_compared_by_parts(const Json& value) {
  return value.is_null() || value.is_object() ||
         (value.is_array() && std::ranges::all_of(value.items(), &Json::is_object));
}

// Whether the items that both have come in another order.
bool is_reordered(const Parts& before, const Parts& after) {
  std::map<std::string_view, std::size_t> places;
  for (const auto& [name, value] : before) places.emplace(name, places.size());
  std::size_t last = 0;
  return std::ranges::any_of(after, [&](const auto& part) {
    const auto place = places.find(part.first);
    return place != places.end() && place->second < std::exchange(last, place->second);
  });
}

void compare_values(const std::string& path, const Json& before, const Json& after,
                    std::vector<Difference>& found) {
  if (before == after) return;
  const std::size_t known = found.size();
  if (is_compared_by_parts(before) && is_compared_by_parts(after)) {
    const std::string_view naming = naming_field(before, after);
    const Parts old_parts = named_parts_of(before, naming);
    const Parts new_parts = named_parts_of(after, naming);
    // The order of flavors decides which is tried first.
    if (before.is_array() && naming == "name" && is_reordered(old_parts, new_parts)) {
      return found.push_back({path.substr(1), before, after});
    }
    std::map<std::string, Json> left(old_parts.begin(), old_parts.end());
    for (const auto& [name, value] : new_parts) {
      const auto old = left.extract(name);
      compare_values(path + name, old ? old.mapped() : Json(), value, found);
    }
    for (const auto& [name, value] : left) compare_values(path + name, value, Json(), found);
  }
  // Such as an empty selector in place of none.
  if (found.size() == known && !path.empty()) found.push_back({path.substr(1), before, after});
}

}  // namespace

std::vector<Difference> differences_between(const Json& before, const Json& after) {
  std::vector<Difference> found;
  compare_values("", before, after, found);
  return found;
}

}  // namespace sluice::codec
