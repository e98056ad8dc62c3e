#include "net/kube/patch/protobuf.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <protozero/pbf_reader.hpp>
#include <span>

#include "engine/model/syntax.h"
#include "engine/model/time.h"

namespace sluice::kube {
namespace {

using codec::Json;

enum class Wire : std::uint8_t { String, Integer, Bool, Time, Message, StringMap };

struct ProtoField;
// Not a span, which needs a complete type.
struct ProtoMessage {
  const ProtoField* first = nullptr;
  std::size_t count = 0;

  constexpr ProtoMessage() = default;
  template <std::size_t N>
  constexpr ProtoMessage(const ProtoField (&fields)[N]) : first(fields), count(N) {}
};

struct ProtoField {
  std::uint32_t number;
  std::string_view name;
  Wire wire = Wire::String;
  ProtoMessage message;
  bool repeats = false;
};

constexpr ProtoField owner_fields[] = {{1, "kind"},
                                       {3, "name"},
                                       {4, "uid"},
                                       {5, "apiVersion"},
                                       {6, "controller", Wire::Bool},
                                       {7, "blockOwnerDeletion", Wire::Bool}};

constexpr ProtoField metadata_fields[] = {
    {1, "name"},
    {2, "generateName"},
    {3, "namespace"},
    {5, "uid"},
    {6, "resourceVersion"},
    {11, "labels", Wire::StringMap},
    {12, "annotations", Wire::StringMap},
    {13, "ownerReferences", Wire::Message, owner_fields, true},
    {14, "finalizers", Wire::String, {}, true}};
constexpr ProtoField metadata_field = {1, "metadata", Wire::Message, metadata_fields};

constexpr ProtoField namespace_spec_fields[] = {{1, "finalizers", Wire::String, {}, true}};
constexpr ProtoField namespace_fields[] = {metadata_field,
                                           {2, "spec", Wire::Message, namespace_spec_fields}};

constexpr ProtoField priority_class_fields[] = {metadata_field,
                                                {2, "value", Wire::Integer},
                                                {3, "globalDefault", Wire::Bool},
                                                {4, "description"},
                                                {5, "preemptionPolicy"}};

constexpr ProtoField lease_spec_fields[] = {{1, "holderIdentity"},
                                            {2, "leaseDurationSeconds", Wire::Integer},
                                            {3, "acquireTime", Wire::Time},
                                            {4, "renewTime", Wire::Time},
                                            {5, "leaseTransitions", Wire::Integer},
                                            {6, "strategy"},
                                            {7, "preferredHolder"}};
constexpr ProtoField lease_fields[] = {metadata_field,
                                       {2, "spec", Wire::Message, lease_spec_fields}};

constexpr ProtoField reference_fields[] = {
    {1, "kind"},       {2, "namespace"},       {3, "name"},     {4, "uid"},
    {5, "apiVersion"}, {6, "resourceVersion"}, {7, "fieldPath"}};
constexpr ProtoField source_fields[] = {{1, "component"}, {2, "host"}};
constexpr ProtoField series_fields[] = {{1, "count", Wire::Integer},
                                        {2, "lastObservedTime", Wire::Time}};

constexpr ProtoField core_event_fields[] = {metadata_field,
                                            {2, "involvedObject", Wire::Message, reference_fields},
                                            {3, "reason"},
                                            {4, "message"},
                                            {5, "source", Wire::Message, source_fields},
                                            {6, "firstTimestamp", Wire::Time},
                                            {7, "lastTimestamp", Wire::Time},
                                            {8, "count", Wire::Integer},
                                            {9, "type"},
                                            {10, "eventTime", Wire::Time},
                                            {11, "series", Wire::Message, series_fields},
                                            {12, "action"},
                                            {13, "related", Wire::Message, reference_fields},
                                            {14, "reportingComponent"},
                                            {15, "reportingInstance"}};

constexpr ProtoField group_event_fields[] = {metadata_field,
                                             {2, "eventTime", Wire::Time},
                                             {3, "series", Wire::Message, series_fields},
                                             {4, "reportingController"},
                                             {5, "reportingInstance"},
                                             {6, "action"},
                                             {7, "reason"},
                                             {8, "regarding", Wire::Message, reference_fields},
                                             {9, "related", Wire::Message, reference_fields},
                                             {10, "note"},
                                             {11, "type"},
                                             {12, "deprecatedSource", Wire::Message, source_fields},
                                             {13, "deprecatedFirstTimestamp", Wire::Time},
                                             {14, "deprecatedLastTimestamp", Wire::Time},
                                             {15, "deprecatedCount", Wire::Integer}};

constexpr ProtoField precondition_fields[] = {{1, "uid"}, {2, "resourceVersion"}};
constexpr ProtoField delete_options_fields[] = {
    {1, "gracePeriodSeconds", Wire::Integer},
    {2, "preconditions", Wire::Message, precondition_fields},
    {3, "orphanDependents", Wire::Bool},
    {4, "propagationPolicy"},
    {5, "dryRun", Wire::String, {}, true}};

constexpr ProtoField type_fields[] = {{1, "apiVersion"}, {2, "kind"}};
constexpr ProtoField entry_fields[] = {{1, "key"}, {2, "value"}};
constexpr ProtoField time_fields[] = {{1, "seconds", Wire::Integer}, {2, "nanos", Wire::Integer}};

std::optional<ProtoMessage> message_for(const Json& type) {
  const Text& kind = type["kind"].text();
  if (kind == "Namespace") return namespace_fields;
  if (kind == "PriorityClass") return priority_class_fields;
  if (kind == "Lease") return lease_fields;
  if (kind == "DeleteOptions") return delete_options_fields;
  if (kind != "Event") return std::nullopt;
  if (type["apiVersion"].text() == "v1") return core_event_fields;
  return group_event_fields;
}

tl::unexpected<Error> bad_protobuf(std::string_view what) {
  return fail(Code::Malformed, fmt::format("not valid protobuf: {}", what));
}

Result<Json> read_message(protozero::data_view bytes, ProtoMessage message);

Result<Json> read_proto_time(const Json& time) {
  constexpr std::int64_t seconds_max = std::int64_t{1} << 40;  // Past the year 9999.
  const std::int64_t seconds = time["seconds"].to_integer().value_or(0);
  const std::int64_t nanos = time["nanos"].to_integer().value_or(0);
  if (seconds > seconds_max || seconds < -seconds_max || nanos < 0 || nanos >= 1'000'000'000) {
    return bad_protobuf("a time is out of range");
  }
  const Timestamp stamp(std::chrono::seconds(seconds) + Duration(nanos / 1000));
  if (!fits_rfc3339(stamp)) return bad_protobuf("a time is out of range");
  return Json::string(format_timestamp(stamp, 6));
}

// Go writes an unset string or time as an empty field, for which this returns null.
Result<Json> read_proto_field(protozero::pbf_reader& in, const ProtoField& field) {
  const bool is_varint = field.wire == Wire::Integer || field.wire == Wire::Bool;
  if (in.wire_type() !=
      (is_varint ? protozero::pbf_wire_type::varint : protozero::pbf_wire_type::length_delimited)) {
    return bad_protobuf(fmt::format("{} has the wrong type", field.name));
  }
  if (field.wire == Wire::Integer) return Json::integer(in.get_int64());
  if (field.wire == Wire::Bool) return Json::boolean(in.get_uint64() != 0);
  const protozero::data_view bytes = in.get_view();
  if (bytes.empty()) return Json();
  if (field.wire == Wire::Message) return read_message(bytes, field.message);
  if (field.wire == Wire::StringMap) return read_message(bytes, entry_fields);
  if (field.wire == Wire::Time) return read_message(bytes, time_fields).and_then(read_proto_time);
  const std::string_view text(bytes.data(), bytes.size());
  if (!is_utf8(text)) return bad_protobuf(fmt::format("{} is not UTF-8", field.name));
  return Json::string(text);
}

Result<Json> read_message(protozero::data_view bytes, ProtoMessage message) {
  const std::span fields(message.first, message.count);
  Json object = Json::object();
  std::map<std::string_view, std::map<Text, Text>> maps;
  for (protozero::pbf_reader in(bytes); in.next();) {
    const auto field = std::ranges::find(fields, in.tag(), &ProtoField::number);
    if (field == fields.end()) {
      in.skip();
      continue;
    }
    Result<Json> value = read_proto_field(in, *field);
    SLUICE_TRY(value);
    if (value->is_null()) continue;
    if (field->wire == Wire::StringMap) {
      maps[field->name][(*value)["key"].text()] = (*value)["value"].text();
    } else if (field->repeats) {
      object.edit(field->name).edit_items().push_back(std::move(*value));
    } else {
      object.set(field->name, std::move(*value));
    }
  }
  for (const auto& [name, entries] : maps) {
    List<Json::Member>& members = object.edit(name).edit_members();
    for (const auto& [key, value] : entries) members.push_back({key, Json::string(value)});
  }
  return object;
}

Result<Json> read_envelope(std::string_view body) {
  constexpr auto delimited = protozero::pbf_wire_type::length_delimited;
  protozero::data_view type_bytes;
  protozero::data_view object_bytes;
  for (protozero::pbf_reader in(body.data(), body.size()); in.next();) {
    if (in.wire_type() == delimited && in.tag() <= 2) {
      (in.tag() == 1 ? type_bytes : object_bytes) = in.get_view();
    } else {
      in.skip();
    }
  }
  const Result<Json> type = read_message(type_bytes, type_fields);
  SLUICE_TRY(type);
  const std::optional<ProtoMessage> message = message_for(*type);
  if (!message) {
    return fail(Code::Malformed, fmt::format("the kind {} cannot be sent as protobuf; send JSON",
                                             quote((*type)["kind"].text())));
  }
  Result<Json> object = read_message(object_bytes, *message);
  SLUICE_TRY(object);
  for (const Json::Member& member : type->members()) object->set(member.name, member.value);
  return object;
}

}  // namespace

Result<Json> protobuf_to_json(std::string_view body) {
  if (!take_prefix(body, std::string_view("k8s\0", 4))) {
    return bad_protobuf("Kubernetes' prefix is missing");
  }
  try {
    return read_envelope(body);
  } catch (const protozero::exception&) {
    return bad_protobuf("a field is cut short or has no known encoding");
  }
}

}  // namespace sluice::kube
