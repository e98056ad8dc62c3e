#include <fmt/core.h>
#include <kj/encoding.h>

#include <algorithm>
#include <charconv>
#include <limits>

#include "engine/model/limits.h"
#include "engine/model/syntax.h"
#include "storage/codec/json/fields.h"
#include "storage/codec/json/misplaced_requests.h"
#include "storage/codec/json/pod_template.h"

namespace sluice::codec {
namespace {

constexpr std::size_t warnings_max = 100;

// Go writes "" for an enumeration, a time or a uid that is not set.
bool is_unset(const Description& type, const Json& in) {
  if (in.is_null()) return true;
  const Description& held = type.unwrapped();
  return in.is_string() && in.text().empty() &&
         (held.shape == Shape::Enum || held.shape == Shape::Time || held.shape == Shape::Uint64 ||
          held.notation == Notation::Uid);
}

std::optional<bool> boolean_word(std::string_view text) {
  if (text == "true" || text == "True" || text == "TRUE") return true;
  if (text == "false" || text == "False" || text == "FALSE") return false;
  return yes_or_no(text);
}

void add_listed(std::string& list, std::string_view word) {
  if (!list.empty() && !word.empty()) list += ", ";
  list += word;
}

template <class T>
bool store_if_any(const std::optional<T>& parsed, void* value) {
  if (parsed) value_as<T>(value) = *parsed;
  return parsed.has_value();
}

// Returns what the text must be if it is not that.
std::optional<std::string> parse_into(const Description& type, const Text& text, void* value) {
  const std::string_view view = text;
  switch (type.shape) {
    case Shape::Text:
      value_as<Text>(value) = text;
      return std::nullopt;
    case Shape::Bytes: {
      const auto bytes = kj::decodeBase64(kj::arrayPtr(view.data(), view.size()));
      // The library skips spaces and needs no padding, so it would take "frame 7" for base64.
      const auto breaks = std::ranges::count(view, '\n') + std::ranges::count(view, '\r');
      if (bytes.hadErrors || (std::ssize(view) - breaks) % 4 != 0 ||
          view.find(' ') != std::string_view::npos) {
        return "base64 with its padding";
      }
      value_as<Text>(value) = std::string_view(bytes.asChars().begin(), bytes.size());
      return std::nullopt;
    }
    case Shape::Enum: {
      const auto found = std::ranges::find(type.names, view);
      if (!view.empty() && found != type.names.end()) {
        value_as<std::uint8_t>(value) = static_cast<std::uint8_t>(found - type.names.begin());
        return std::nullopt;
      }
      std::string allowed;
      for (const std::string_view name : type.names) add_listed(allowed, name);
      return fmt::format("one of {}", allowed);
    }
    case Shape::Uint64: {
      const auto parsed = std::from_chars(view.begin(), view.end(), value_as<std::uint64_t>(value));
      if (parsed.ec == std::errc() && parsed.ptr == view.end()) return std::nullopt;
      return "a whole number in decimal digits";
    }
    case Shape::Time:
      if (store_if_any(parse_timestamp(view), value)) return std::nullopt;
      return "a time such as 2030-01-31T12:00:00Z";
    case Shape::Duration:
      if (store_if_any(parse_duration(view), value)) return std::nullopt;
      return "a duration such as 90s, 1h30m or 7d";
    default:
      if (store_if_any(parse_uid(view), value)) return std::nullopt;
      return "a UUID";
  }
}

}  // namespace

std::optional<bool> yes_or_no(std::string_view text) {
  for (const auto* word : {"yes", "Yes", "YES", "on", "On", "ON"}) {
    if (text == word) return true;
  }
  for (const auto* word : {"no", "No", "NO", "off", "Off", "OFF"}) {
    if (text == word) return false;
  }
  return std::nullopt;
}

tl::unexpected<Error> inside(std::string_view outer, Error error) {
  const bool joins = error.field.empty() || error.field.front() == '[' || outer.empty();
  error.field = fmt::format("{}{}{}", outer, joins ? "" : ".", error.field);
  return tl::unexpected(std::move(error));
}

tl::unexpected<Error> FieldReader::refuse(Code code, std::string message) const {
  return tl::unexpected(Error{.code = code, .message = std::move(message), .field = path_.str()});
}

tl::unexpected<Error> FieldReader::wrong_type(std::string_view wanted, const Json& in) const {
  return refuse(Code::Malformed, fmt::format("must be {}, not {}", wanted, describe(in)));
}

Result<> FieldReader::read_field(std::string_view name, const Description& type, const Json& in,
                                 void* value) {
  if (is_unset(type, in)) return {};
  path_.push(name);
  SLUICE_TRY(read(type, in, value, {}));
  path_.pop();
  return {};
}

Result<> FieldReader::read(const Description& type, const Json& in, void* value,
                           std::string_view resource) {
  if (type.shape == Shape::Decimal || type.notation == Notation::Amount ||
      type.notation == Notation::Quantity) {
    return read_quantity(type, in, value, resource);
  }
  switch (type.shape) {
    case Shape::Bool:
      if ((in.is_bool() || options_.lenient_scalars) &&
          store_if_any(boolean_word(in.text()), value)) {
        return {};
      }
      return wrong_type("true or false", in);
    case Shape::Int32:
    case Shape::Int64:
      return read_integer(type, in, value);
    case Shape::Optional:
      return read(*type.element, in, type.fill(value, 1), resource);
    case Shape::List:
      return type.notation == Notation::Map ? read_map(type, in, value)
                                            : read_list(type, in, value);
    case Shape::Struct:
      if (type.notation != Notation::Uid) return read_struct(type, in, value);
      [[fallthrough]];
    default:
      return read_from_text(type, in, value);
  }
}

Result<> FieldReader::read_integer(const Description& type, const Json& in, void* value) {
  const auto number =
      in.is_string() && options_.lenient_scalars ? parse_integer(in.text()) : in.to_integer();
  if (!number) return wrong_type("a whole number", in);
  using Narrow = std::numeric_limits<std::int32_t>;
  if (type.shape == Shape::Int64) {
    value_as<std::int64_t>(value) = *number;
  } else if (*number >= Narrow::min() && *number <= Narrow::max()) {
    value_as<std::int32_t>(value) = static_cast<std::int32_t>(*number);
  } else {
    return refuse(Code::Invalid, fmt::format("must be from {} to {}, not {}", Narrow::min(),
                                             Narrow::max(), *number));
  }
  return {};
}

Result<> FieldReader::read_from_text(const Description& type, const Json& in, void* value) {
  if (!in.is_string()) {
    const Json quoted = in.quoted();
    if (!options_.lenient_scalars || !quoted.is_string()) return wrong_type("a string", in);
    return read_from_text(type, quoted, value);
  }
  const auto wanted = parse_into(type, in.text(), value);
  if (!wanted) return {};
  return refuse(Code::Invalid, fmt::format("must be {}, not {}", *wanted, quote(in.text())));
}

Result<> FieldReader::read_quantity(const Description& type, const Json& in, void* value,
                                    std::string_view resource) {
  const std::optional<Decimal> number = parse_decimal(in.text());
  if (!number) {
    return refuse(Code::Invalid,
                  fmt::format("must be a quantity such as 2, 500m or 32Gi, not {}", describe(in)));
  }
  if (type.shape == Shape::Decimal) {
    value_as<Decimal>(value) = *number;
  } else if (type.notation == Notation::Amount) {
    if (number->nanos < 0) return refuse(Code::Invalid, "must be 0 or more");
    value_as<Amount>(value) = to_amount(resource, *number);
  } else {
    value_as<Quantity>(value) = {in.text(), in.is_number()};
  }
  return {};
}

Result<> FieldReader::read_struct(const Description& type, const Json& in, void* value) {
  if (!in.is_object()) return wrong_type("an object", in);
  if (type.notation == Notation::PriorityClassRef) return read_class_reference(type, in, value);
  if (type.notation == Notation::PodTemplate) {
    Result<PodTemplate> pod = derive_template(in);
    if (!pod) return inside(path_.str(), pod.error());
    value_as<PodTemplate>(value) = std::move(*pod);
    return {};
  }
  // The first property comes first wherever it stands, since amounts depend on it.
  const Json::Member* first = find_named(in.members(), type.properties.front().name);
  if (first != nullptr) SLUICE_TRY(read_member(type, *first, value));
  for (const Json::Member& member : in.members()) {
    if (&member != first) SLUICE_TRY(read_member(type, member, value));
  }
  if (type.notation == Notation::Toleration && in["operator"].text().empty()) {
    value_as<Toleration>(value).omits_operator = true;
  }
  return check_required(type, in);
}

Result<> FieldReader::read_class_reference(const Description& type, const Json& in, void* value) {
  Description narrowed = type;
  narrowed.notation = Notation::Plain;
  narrowed.foreign_fields.push_back({"group", {}});
  SLUICE_TRY(read_struct(narrowed, in, value));
  const KindInfo& named = info(value_as<PriorityClassRef>(value).kind);
  if (in["group"].is_null() || in["group"].text() == named.group) return {};
  path_.push("group");
  return refuse(Code::Invalid, fmt::format("must be {} for a {}", named.group, named.name));
}

Result<> FieldReader::read_member(const Description& type, const Json::Member& member,
                                  void* owner) {
  const Property* property = type.find(member.name);
  path_.push(member.name.view());
  if (property == nullptr || (property->is_internal && !options_.form.complete)) {
    SLUICE_TRY(meet_unknown(type, member));
  } else if (!property->absent_as.empty() && member.value.text() == property->absent_as) {
    property->type->fill(property->in(owner), 0);
  } else if (!is_unset(*property->type, member.value)) {
    SLUICE_TRY(read(*property->type, member.value, property->in(owner), type.name_in(owner)));
  }
  path_.pop();
  return {};
}

Result<> FieldReader::meet_unknown(const Description& type, const Json::Member& member) {
  for (const ForeignField& foreign : type.foreign_fields) {
    if (member.name != foreign.name) continue;
    const Json& value = member.value;
    const bool is_zero = !value.is_object() && value.text().empty() && value.items().empty();
    if (foreign.missing_feature.empty() || is_zero) return {};
    return refuse(Code::Invalid,
                  fmt::format("sluice does not support {}", foreign.missing_feature));
  }
  if (options_.unknown_fields == UnknownFields::Refuse) {
    std::string known;
    for (const Property& property : type.properties) {
      if (!property.is_internal) add_listed(known, property.name);
    }
    return refuse(Code::Malformed,
                  known.empty() ? "unknown field"
                                : fmt::format("unknown field; the fields here include {}", known));
  }
  if (options_.unknown_fields == UnknownFields::Warn && options_.warnings != nullptr &&
      options_.warnings->size() < warnings_max) {
    options_.warnings->push_back(fmt::format("unknown field \"{}\"", path_.str()));
  }
  const bool is_pod_set = type.find("template") != nullptr;
  if (is_pod_set && may_hold_requests(member)) {
    return refuse(Code::Invalid, std::string(uncharged_field));
  }
  return {};
}

Result<> FieldReader::check_required(const Description& type, const Json& in) {
  for (const Property& property : type.properties) {
    if (property.is_required && is_unset(*property.type, in[property.name])) {
      path_.push(property.name);
      return refuse(Code::Invalid, "is required");
    }
  }
  return {};
}

Result<> FieldReader::read_list(const Description& type, const Json& in, void* value) {
  if (!in.is_array()) return wrong_type("a list", in);
  // Three bytes of JSON can stand for a large element in memory.
  if (in.items().size() * type.element->size > limits::request_bytes_max) {
    return refuse(Code::TooLarge, "has too many elements");
  }
  void* first = type.fill(value, in.items().size());
  for (std::size_t i = 0; i < in.items().size(); ++i) {
    path_.push(i);
    SLUICE_TRY(read(*type.element, in.items()[i], type.at(first, i), {}));
    path_.pop();
  }
  return {};
}

Result<> FieldReader::read_map(const Description& type, const Json& in, void* value) {
  if (!in.is_object()) return wrong_type("an object", in);
  const auto is_given = [](const Json::Member& member) { return !member.value.is_null(); };
  void* first = type.fill(value, std::ranges::count_if(in.members(), is_given));
  const Property& name = type.element->properties.front();
  const Property& mapped = type.element->properties.back();
  std::size_t filled = 0;
  for (const Json::Member& member : in.members()) {
    if (!is_given(member)) continue;
    void* entry = type.at(first, filled++);
    value_as<Text>(name.in(entry)) = member.name;
    path_.push_key(member.name);
    SLUICE_TRY(read(*mapped.type, member.value, mapped.in(entry), member.name));
    path_.pop();
  }
  type.sort(value);
  return {};
}

}  // namespace sluice::codec
