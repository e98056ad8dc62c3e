#include "storage/codec/json/kubernetes_types.h"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <utility>

#include "engine/model/check.h"
#include "engine/model/syntax.h"
#include "storage/codec/json/fields.h"
#include "storage/codec/json/kubernetes_fields.h"

namespace sluice::codec {
namespace {

struct GoType {
  enum class Form : std::uint8_t {
    Any,
    String,
    Bool,
    Int32,
    Int64,
    IntOrString,
    Quantity,
    Time,
    List,
    Map,
    Struct,
  };
  struct Field {
    std::string_view name;
    const GoType* type;
  };

  Form form = Form::Struct;
  const GoType* element = nullptr;  // Of a list or a map.
  std::vector<Field> fields;
};
using Form = GoType::Form;

// The table, with its names resolved.
class GoTypes {
 public:
  static const GoType& named(std::string_view name) {
    static const GoTypes all;
    const auto found = all.types_.find(name);
    SLUICE_CHECK(found != all.types_.end());
    return found->second;
  }

 private:
  GoTypes() {
    for (const KubernetesField& field : kubernetes_fields()) {
      types_[field.owner].fields.push_back({field.name, &declare(field.type)});
    }
  }

  const GoType& declare(std::string_view name) {
    GoType& type = types_[name];
    if (take_prefix(name, "[]")) {
      type = {Form::List, &declare(name)};
    } else if (take_prefix(name, "map[string]")) {
      type = {Form::Map, &declare(name)};
    }
    return type;
  }

  std::map<std::string_view, GoType> types_{
      {"FieldsV1", {Form::Any}},      {"string", {Form::String}},
      {"bool", {Form::Bool}},         {"int32", {Form::Int32}},
      {"int64", {Form::Int64}},       {"IntOrString", {Form::IntOrString}},
      {"Quantity", {Form::Quantity}}, {"Time", {Form::Time}},
  };
};

// encoding/json ignores case, by Unicode's rules.
bool passes_for_a_field(const GoType& type, std::string_view name) {
  const auto folds_to_name = [&](const GoType::Field& field) {
    return field.name.size() == name.size() &&
           strncasecmp(field.name.data(), name.data(), name.size()) == 0;
  };
  return std::ranges::any_of(type.fields, folds_to_name) ||
         std::ranges::any_of(name, [](unsigned char byte) { return byte >= 0x80; });
}

// A container's restartPolicy decides whether it is a sidecar, whose requests add to the pod's.
bool is_misspelt_policy(const GoType& type, const Json::Member& member) {
  if (member.name != "restartPolicy" || &type != &GoTypes::named("Container")) return false;
  const Text& policy = member.value.text();
  return !policy.empty() && policy != "Always" && policy != "OnFailure" && policy != "Never";
}

// Go wants the T and the Z in upper case.
bool is_go_time(std::string_view text) {
  return parse_timestamp(text) && text.find_first_of("tz") == std::string_view::npos;
}

class TypeChecker {
 public:
  // What becomes of a value: nothing if it stays, null if it goes, or else what takes its place.
  using Change = std::optional<Json>;

  TypeChecker(const TypeCheckOptions& options, FieldFaults& faults)
      : options_(options), faults_(faults) {
    if (!options.path.empty()) path_.push(options.path);
  }

  Change check(const GoType& type, const Json& value) {
    if (value.is_null()) return {};
    switch (type.form) {
      case Form::Any:
        return {};
      case Form::String:
        return check_string(value);
      case Form::Bool:
        return check_bool(value);
      case Form::Int32:
        return check_integer<std::int32_t>(value, "a whole number");
      case Form::Int64:
        return check_integer<std::int64_t>(value, "a whole number");
      case Form::IntOrString:
        if (value.is_string()) return {};
        return check_integer<std::int32_t>(value, "a whole number or a string");
      case Form::Quantity:
        if (is_portable_quantity(value.text())) return {};
        return wrong_type("a quantity such as 2, 500m or 32Gi", value);
      case Form::Time:
        if (is_go_time(value.text())) return {};
        return wrong_type("a time such as 2030-01-31T12:00:00Z", value);
      case Form::List:
        return value.is_array() ? check_items(*type.element, value) : wrong_type("a list", value);
      default:
        return value.is_object() ? check_members(type, value) : wrong_type("an object", value);
    }
  }

 private:
  Change check_string(const Json& value) {
    if (value.is_string()) return {};
    if (options_.lenient_scalars && value.quoted().is_string()) return value.quoted();
    return wrong_type("a string", value);
  }

  Change check_bool(const Json& value) {
    if (value.is_bool()) return {};
    const std::optional<bool> word = yes_or_no(value.text());
    if (options_.lenient_scalars && word) return Json::boolean(*word);
    return wrong_type("true or false", value);
  }

  template <class Integer>
  Change check_integer(const Json& value, std::string_view wanted) {
    const std::optional<std::int64_t> number = value.to_integer();
    if (!number) return wrong_type(wanted, value);
    if (!std::in_range<Integer>(*number)) {
      using Range = std::numeric_limits<Integer>;
      return wrong_type(fmt::format("from {} to {}", Range::min(), Range::max()), value);
    }
    // Go takes digits only, not 1e+05.
    return parse_integer(value.text()) ? Change() : Json::integer(*number);
  }

  Change check_items(const GoType& element, const Json& list) {
    const auto check_item = [&](const Json& item) {
      path_.push(static_cast<std::size_t>(&item - list.items().begin()));
      Change change = check(element, item);
      path_.pop();
      return change;
    };
    auto items = changed(list.items(), check_item, [](const Json&, Json value) { return value; });
    return items ? Json::array(std::move(*items)) : Change();
  }

  Change check_members(const GoType& type, const Json& object) {
    const auto check_member = [&](const Json::Member& member) {
      Change change;
      if (type.form == Form::Map) {
        path_.push_key(member.name);
        change = check(*type.element, member.value);
      } else {
        path_.push(member.name.view());
        const auto field = std::ranges::find(type.fields, member.name.view(), &GoType::Field::name);
        change = field == type.fields.end() ? meet_unknown(type, member)
                                            : check(*field->type, member.value);
        if (!change && is_misspelt_policy(type, member)) change = meet_policy(member.value);
      }
      path_.pop();
      return change;
    };
    auto members = changed(object.members(), check_member, [](const Json::Member& old, Json value) {
      return Json::Member{old.name, std::move(value)};
    });
    return members ? Json::object(std::move(*members)) : Change();
  }

  // Copies the parts only if one of them changes.
  template <class Part, class Check, class Replace>
  static std::optional<List<Part>> changed(const List<Part>& parts, Check check, Replace replace) {
    std::optional<List<Part>> kept;
    for (const Part& part : parts) {
      Change change = check(part);
      if (change && !kept) {
        kept.emplace();
        for (const Part& earlier : std::span(parts.begin(), &part)) kept->push_back(earlier);
      }
      if (!change) {
        if (kept) kept->push_back(part);
      } else if (!change->is_null()) {
        kept->push_back(replace(part, std::move(*change)));
      }
    }
    return kept;
  }

  Change meet_unknown(const GoType& type, const Json::Member& member) {
    note(faults_.unknown, "unknown field", member.value);
    if (&type == &GoTypes::named("ResourceRequirements") || may_hold_requests(member)) {
      note(faults_.unknown_with_requests, std::string(uncharged_field), member.value);
    }
    if (options_.keep_faults) return {};
    return options_.keep_unknown && !passes_for_a_field(type, member.name) ? Change() : Json();
  }

  // Go decodes any string here, so a stored one is served as it is.
  Change meet_policy(const Json& value) {
    const Change dropped = wrong_type("Always, OnFailure or Never", value);
    return options_.keep_unknown ? Change() : dropped;
  }

  Change wrong_type(std::string_view wanted, const Json& value) {
    note(faults_.wrong_types, fmt::format("must be {}, not {}", wanted, describe(value)), value);
    return options_.keep_faults ? Change() : Json();
  }

  void note(std::vector<FieldFault>& list, std::string message, const Json& value) {
    if (list.size() < field_faults_max) list.push_back({path_.str(), std::move(message), value});
  }

  const TypeCheckOptions& options_;
  FieldFaults& faults_;
  FieldPath path_;
};

}  // namespace

TypeCheck check_kubernetes_type(std::string_view type, const Json& value,
                                const TypeCheckOptions& options) {
  TypeCheck result;
  const TypeChecker::Change change =
      TypeChecker(options, result.faults).check(GoTypes::named(type), value);
  result.pruned = change.value_or(value);
  result.changed = change.has_value();
  return result;
}

bool is_portable_quantity(std::string_view text) {
  constexpr std::size_t bytes_max = 100;
  constexpr std::int64_t exponent_max = 999;
  if (text.size() > bytes_max || !parse_decimal(text)) return false;
  const std::size_t mark = text.find_first_of("eE");
  if (mark == std::string_view::npos) return true;
  const std::int64_t exponent = parse_integer(text.substr(mark + 1)).value_or(0);
  return exponent >= -exponent_max && exponent <= exponent_max;
}

Result<> judge_faults(const FieldFaults& faults, UnknownFields unknown_fields,
                      std::vector<std::string>* warnings) {
  if (unknown_fields == UnknownFields::Warn && warnings != nullptr) {
    for (const FieldFault& field : faults.unknown) {
      warnings->push_back(fmt::format("unknown field \"{}\"", field.path));
    }
  }
  std::vector<FieldFault> refused = faults.wrong_types;
  const auto& unknown =
      unknown_fields == UnknownFields::Refuse ? faults.unknown : faults.unknown_with_requests;
  refused.insert(refused.end(), unknown.begin(), unknown.end());
  if (refused.empty()) return {};
  return tl::unexpected(refusal_of(refused));
}

Error refusal_of(std::span<const FieldFault> faults) {
  Error error{
      .code = Code::Invalid, .message = faults.front().message, .field = faults.front().path};
  for (const FieldFault& fault : faults.subspan(1)) {
    error.message += fmt::format("; {}: {}", fault.path, fault.message);
  }
  return error;
}

}  // namespace sluice::codec
