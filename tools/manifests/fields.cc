#include "tools/manifests/fields.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "engine/model/syntax.h"

namespace sluice::manifests {
namespace {

using codec::Json;

// Empty if there is no such field; an empty type if it takes any value.
std::optional<std::string_view> type_of_field(const StructType& type, std::string_view name) {
  for (std::string_view rest = type.fields; !rest.empty();) {
    std::string_view entry = take_until(rest, ' ');
    std::string_view field = take_until(entry, ':');
    if (take_prefix(field, "*") ? name.ends_with(field) : name == field) return entry;
  }
  return std::nullopt;
}

struct FieldChecker {
  std::span<const StructType> types;
  bool types_are_complete = false;
  FieldCheck result;

  // A value of the wrong shape passes here, since the job's reader refuses it.
  void check(Json& value, std::string_view type, const std::string& path) {
    std::string_view element = type;
    const bool is_list = take_prefix(element, "[]");
    const bool is_map = take_prefix(element, "map[string]");
    const auto own = std::ranges::find(types, element, &StructType::name);
    if (own == types.end()) {
      check_kubernetes(value, type, path);
    } else if (is_list && value.is_array()) {
      std::size_t index = 0;
      for (Json& item : value.edit_items().edit()) {
        check(item, element, fmt::format("{}[{}]", path, index++));
      }
    } else if (!is_list && value.is_object()) {
      value.edit_members() = checked_members(value, *own, is_map, path);
    }
  }

  List<Json::Member> checked_members(const Json& object, const StructType& own, bool is_map,
                                     const std::string& path) {
    List<Json::Member> kept;
    for (Json::Member member : object.members()) {
      const std::string inner = (path.empty() ? "" : path + '.') + printable(member.name);
      const auto type = is_map ? own.name : type_of_field(own, member.name);
      if (!type) {
        note_unknown(member, inner);
        continue;
      }
      if (!type->empty()) check(member.value, *type, inner);
      kept.push_back(std::move(member));
    }
    return kept;
  }

  void note_unknown(const Json::Member& member, const std::string& path) {
    const codec::FieldFault fault{path, "unknown field", member.value};
    const bool has_requests = codec::may_hold_requests(member);
    if (has_requests) result.faults.unknown_with_requests.push_back(fault);
    (types_are_complete || has_requests ? result.faults.unknown : result.unknown_of_types)
        .push_back(fault);
  }

  void check_kubernetes(Json& value, std::string_view type, const std::string& path) {
    codec::TypeCheck checked =
        codec::check_kubernetes_type(type, value, {.path = path, .lenient_scalars = true});
    using Faults = codec::FieldFaults;
    for (const auto list :
         {&Faults::wrong_types, &Faults::unknown, &Faults::unknown_with_requests}) {
      std::ranges::move(checked.faults.*list, std::back_inserter(result.faults.*list));
    }
    if (checked.changed) value = std::move(checked.pruned);
  }
};

}  // namespace

FieldCheck check_fields(const Json& document, std::string_view type,
                        std::span<const StructType> types, bool types_are_complete) {
  FieldChecker checker{types, types_are_complete, {.pruned = document}};
  checker.check(checker.result.pruned, type, {});
  return std::move(checker.result);
}

void check_document(Source& source, std::string_view type, std::span<const StructType> types,
                    bool types_are_complete, codec::UnknownFields unknown_fields) {
  Json status = source.document.take("status");
  FieldCheck check = check_fields(source.document, type, types, types_are_complete);
  source.document = std::move(check.pruned);
  source.document.set("status", std::move(status));
  if (const Result<> judged = codec::judge_faults(check.faults, unknown_fields, nullptr); !judged) {
    source.fault = judged.error();
  } else if (unknown_fields != codec::UnknownFields::Ignore) {
    for (const auto& faults : {check.faults.unknown, check.unknown_of_types}) {
      for (const codec::FieldFault& fault : faults) source.warn(fault.path, fault.message);
    }
  }
}

}  // namespace sluice::manifests
