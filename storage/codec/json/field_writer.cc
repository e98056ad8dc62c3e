#include <kj/encoding.h>

#include "engine/model/check.h"
#include "storage/codec/json/fields.h"
#include "storage/codec/json/kubernetes_types.h"
#include "storage/codec/json/pod_template.h"

namespace sluice::codec {
namespace {

void write_base64(std::string& out, std::string_view bytes) {
  const kj::String text = kj::encodeBase64(kj::arrayPtr(bytes.data(), bytes.size()).asBytes());
  out.append(1, '"').append(text.cStr(), text.size()).append(1, '"');
}

}  // namespace

void FieldWriter::write_name(std::string_view name) {
  out_ += std::string_view(",\"").substr(out_.back() == '{' ? 1 : 0);
  out_ += name;
  out_ += std::string_view("\":");
}

void FieldWriter::write_member(std::string_view name, std::string_view text) {
  write_name(name);
  write_json_string(out_, text);
}

void FieldWriter::write_member(std::string_view name, std::int64_t value) {
  write_name(name);
  write_json_integer(out_, value);
}

void FieldWriter::open_object(std::string_view name) {
  write_name(name);
  out_ += '{';
}

void FieldWriter::open_array(std::string_view name) {
  write_name(name);
  out_ += '[';
}

void FieldWriter::write_properties(const Description& type, const void* value,
                                   std::string_view except) {
  const std::string_view resource = type.name_in(value);
  for (const Property& property : type.properties) {
    if (property.is_internal && !form_.complete) continue;
    if (property.name == except) continue;
    const void* member = property.in(value);
    if (!property.is_always_written && is_empty(*property.type, member)) continue;
    write_name(property.name);
    if (!property.absent_as.empty() && is_empty(*property.type, member)) {
      write_json_string(out_, property.absent_as);
    } else {
      write(*property.type, member, resource);
    }
  }
}

void FieldWriter::write(const Description& type, const void* value, std::string_view resource) {
  switch (type.shape) {
    case Shape::Bool:
      out_ += value_as<bool>(value) ? "true" : "false";
      return;
    case Shape::Enum:
      return write_json_string(out_, type.names[value_as<std::uint8_t>(value)]);
    case Shape::Int32:
      return write_json_integer(out_, value_as<std::int32_t>(value));
    case Shape::Int64:
      if (type.notation == Notation::Plain) {
        return write_json_integer(out_, value_as<std::int64_t>(value));
      }
      return write_json_string(out_, format_amount(resource, value_as<Amount>(value)));
    case Shape::Uint64:
      return write_json_string(out_, std::to_string(value_as<std::uint64_t>(value)));
    case Shape::Time: {
      const bool exact = form_.complete || type.notation == Notation::MicroTime;
      return write_json_string(out_, format_timestamp(value_as<Timestamp>(value), exact ? 6 : 0));
    }
    case Shape::Duration:
      return write_json_string(out_, format_duration(value_as<Duration>(value)));
    case Shape::Text:
      return write_json_string(out_, value_as<Text>(value));
    case Shape::Bytes:
      return write_base64(out_, value_as<Text>(value));
    case Shape::Decimal:
      return write_json_string(out_, format_decimal(resource, value_as<Decimal>(value)));
    case Shape::Struct:
      return write_struct(type, value);
    case Shape::List:
      return write_list(type, value);
    default:
      SLUICE_CHECK(type.shape == Shape::Optional && !is_empty(type, value));
      write(*type.element, type.contents(value).first, resource);
  }
}

void FieldWriter::write_struct(const Description& type, const void* value) {
  if (type.notation == Notation::Uid) {
    write_json_string(out_, to_string(value_as<Uid>(value)));
  } else if (type.notation == Notation::Quantity) {
    const auto& quantity = value_as<Quantity>(value);
    if (!form_.complete && !quantity.text.empty() && !is_portable_quantity(quantity.text)) {
      return write_json_string(out_, format_decimal("", quantity.value()));
    }
    if (!quantity.is_number || !is_json_number(quantity.text)) {
      return write_json_string(out_, quantity.text);
    }
    out_ += quantity.text.view();
  } else if (type.notation == Notation::PodTemplate) {
    const auto& pod = value_as<PodTemplate>(value);
    if (pod.json.empty()) return write_json(out_, template_for(pod.requests, pod.placement.get()));
    out_ += pod.json.view();
  } else {
    out_ += '{';
    if (type.notation == Notation::PriorityClassRef) {
      write_name("group");
      write_json_string(out_, info(value_as<PriorityClassRef>(value).kind).group);
    }
    const bool omits_operator = type.notation == Notation::Toleration && !form_.complete &&
                                value_as<Toleration>(value).omits_operator &&
                                value_as<Toleration>(value).op == TolerationOperator::Equal;
    write_properties(type, value, omits_operator ? "operator" : "");
    out_ += '}';
  }
}

void FieldWriter::write_list(const Description& type, const void* value) {
  const bool is_map = type.notation == Notation::Map;
  const Contents items = type.contents(value);
  out_ += is_map ? '{' : '[';
  for (std::size_t i = 0; i < items.count; ++i) {
    if (i > 0) out_ += ',';
    const void* item = type.at(items.first, i);
    if (is_map) {
      const std::string_view name = type.element->name_in(item);
      const Property& mapped = type.element->properties.back();
      write_json_string(out_, name);
      out_ += ':';
      write(*mapped.type, mapped.in(item), name);
    } else {
      write(*type.element, item);
    }
  }
  out_ += is_map ? '}' : ']';
}

Json json_of(const Description& type, const void* value) {
  if (type.shape == Shape::Optional && is_empty(type, value)) return {};
  std::string text;
  FieldWriter(text).write(type, value);
  Result<Json> parsed = parse_json(text);
  SLUICE_CHECK(parsed.has_value());
  return std::move(*parsed);
}

}  // namespace sluice::codec
