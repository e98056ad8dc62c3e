#include "net/service/node/differences.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "storage/codec/json/objects.h"

namespace sluice::service {
namespace {

using codec::Json;

// Of a list's items, if each has a name and no two have the same.
std::optional<std::vector<Text>> names_of(const Json& list) {
  std::vector<Text> names;
  for (const Json& item : list.items()) {
    const Text& name = item["name"].text();
    if (name.empty() || std::ranges::count(names, name) > 0) return std::nullopt;
    names.push_back(name);
  }
  return names;
}

// The order of flavors decides which is tried first, so it is a difference too.
bool keep_their_order(std::vector<Text> before, std::vector<Text> after) {
  std::erase_if(before, [&](const Text& name) { return std::ranges::count(after, name) == 0; });
  std::erase_if(after, [&](const Text& name) { return std::ranges::count(before, name) == 0; });
  return before == after;
}

// A list as an object whose members are its items.
Json keyed_by(const std::vector<Text>& names, const Json& list) {
  Json keyed = Json::object();
  for (std::size_t i = 0; i < names.size(); ++i) keyed.set(names[i], list.items()[i]);
  return keyed;
}

class Comparison {
 public:
  std::vector<Difference> found;

  void compare(const std::string& path, const Json& before, const Json& after) {
    if (before == after) return;
    if (before.is_object() && after.is_object()) {
      return compare_members(path.empty() ? "" : path + ".", "", before, after);
    }
    if (before.is_array() && after.is_array() && compare_items(path, before, after)) return;
    found.push_back({path, before, after});
  }

 private:
  void compare_members(const std::string& prefix, const std::string& suffix, const Json& before,
                       const Json& after) {
    const auto compare_member = [&](const Text& name) {
      compare(prefix + name.str() + suffix, before[name], after[name]);
    };
    for (const Json::Member& member : before.members()) compare_member(member.name);
    for (const Json::Member& member : after.members()) {
      if (before.find(member.name) == nullptr) compare_member(member.name);
    }
  }

  // False if they cannot be paired.
  bool compare_items(const std::string& path, const Json& before, const Json& after) {
    const auto old_names = names_of(before);
    const auto new_names = names_of(after);
    if (old_names && new_names) {
      if (!keep_their_order(*old_names, *new_names)) return false;
      compare_members(path + "[", "]", keyed_by(*old_names, before), keyed_by(*new_names, after));
      return true;
    }
    const List<Json>& items = before.items();
    if (items.size() != after.items().size() || !items.front().is_object()) return false;
    for (std::size_t i = 0; i < items.size(); ++i) {
      compare(fmt::format("{}[{}]", path, i), items[i], after.items()[i]);
    }
    return true;
  }
};

Json spec_as_json(const Object& object) {
  Json spec = codec::to_json(object).take("spec");
  return spec.is_null() ? Json::object() : spec;
}

}  // namespace

std::vector<Difference> differences_between(const Json& before, const Json& after) {
  Comparison comparison;
  comparison.compare("", before, after);
  return std::move(comparison.found);
}

std::string describe_differences(const Object& before, const Object& after) {
  const auto spell = [](const Json& value) { return value.is_null() ? "unset" : to_string(value); };
  std::string text;
  for (const Difference& each : differences_between(spec_as_json(before), spec_as_json(after))) {
    text += fmt::format("{}{} from {} to {}", text.empty() ? "" : "; ", each.path,
                        spell(each.before), spell(each.after));
  }
  return text;
}

}  // namespace sluice::service
