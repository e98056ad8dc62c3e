#include "storage/codec/json/misplaced_requests.h"

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>

#include "engine/model/quantity.h"

namespace sluice::codec {
namespace {

// Whether so many letters added, dropped, changed or swapped make one of the other.
bool is_within_edits(std::string_view a, std::string_view b, std::size_t edits) {
  const auto same = static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
  a.remove_prefix(same);
  b.remove_prefix(same);
  if (a.empty() || b.empty()) return a.size() + b.size() <= edits;
  if (edits == 0) return false;
  const auto after = [&](std::size_t in_a, std::size_t in_b) {
    return is_within_edits(a.substr(in_a), b.substr(in_b), edits - 1);
  };
  const bool swapped = a.size() > 1 && b.size() > 1 && a[0] == b[1] && a[1] == b[0];
  return after(1, 0) || after(0, 1) || after(1, 1) || (swapped && after(2, 2));
}

// `words` are in lower case.
bool is_nearly(std::string_view name, std::initializer_list<std::string_view> words) {
  std::string lower(name);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return std::ranges::any_of(words, [&](std::string_view word) {
    return is_within_edits(lower, word, word.size() < 8 ? 1 : 2);
  });
}

bool is_resource_name(std::string_view name) {
  return is_nearly(name, {"cpu", "gpus", "mem", "memory", "ephemeral-storage"}) ||
         name.starts_with("hugepages-") || name.find('/') != std::string_view::npos;
}

bool states_amounts(const Json& value);

bool states_amounts(const Json::Member& member) {
  if (parse_decimal(member.value.text())) return is_resource_name(member.name);
  return (member.value.is_object() && is_nearly(member.name, {"requests", "limits"})) ||
         states_amounts(member.value);
}

bool states_amounts(const Json& value) {
  const auto states = [](const auto& part) { return states_amounts(part); };
  return std::ranges::any_of(value.items(), states) || std::ranges::any_of(value.members(), states);
}

}  // namespace

bool may_hold_requests(const Json::Member& unknown) {
  // It makes an init container a sidecar, whose requests add to the pod's.
  if (unknown.value.text() == "Always" && is_nearly(unknown.name, {"restartpolicy"})) return true;
  return is_nearly(unknown.name, {"jobtemplate", "template", "spec", "containers", "initcontainers",
                                  "resources", "resourceclaims", "requests", "limits", "overhead",
                                  "count", "replicas", "parallelism", "completions"}) ||
         states_amounts(unknown);
}

}  // namespace sluice::codec
