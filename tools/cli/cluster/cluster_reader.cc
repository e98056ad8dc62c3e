#include "tools/cli/cluster/cluster_reader.h"

#include <fmt/core.h>

#include <cctype>
#include <map>

#include "engine/model/syntax.h"
#include "storage/codec/json/fields.h"
#include "tools/cli/cluster/kubectl.h"
#include "tools/command/output.h"

namespace sluice::cli {
namespace {

using codec::Json;

// The server may be newer.
const codec::ReadOptions tolerant{.unknown_fields = codec::UnknownFields::Ignore};

std::string url_escaped(std::string_view text) {
  std::string out;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_plain = std::isalnum(byte) != 0 || c == '-' || c == '.';
    out += is_plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return out;
}

Result<> require_newest(const api::AsOf& as_of) {
  if (as_of == api::AsOf{}) return {};
  return usage_error("--at does not go through a cluster's API server; use --server");
}

// The server narrows by what it can be told simply, and the caller by the rest.
std::string narrowing_query(const Filter& filter) {
  std::vector<std::string> labels;
  for (const Requirement& required : filter.labels.match_expressions) {
    if (required.op == Operator::In && required.values.size() == 1) {
      labels.push_back(fmt::format("{}={}", required.key, required.values.front()));
    }
  }
  std::vector<std::string> fields;
  if (!filter.queue.empty()) fields.push_back("spec.queueName=" + filter.queue.str());
  for (const FieldRequirement& required : filter.fields) {
    if (required.field == Field::Phase && !required.negated) {
      fields.push_back("status.phase=" + required.value.str());
    }
  }
  return fmt::format("?labelSelector={}&fieldSelector={}", url_escaped(join(labels, ",")),
                     url_escaped(join(fields, ",")));
}

Result<ObjectPtr> object_in(const Json& document) {
  Result<Object> object = codec::read_object(document, tolerant);
  SLUICE_TRY(object);
  return std::make_shared<const Object>(*std::move(object));
}

template <class Value>
Result<Value> value_in(const Json& document) {
  Value value{};
  SLUICE_TRY(codec::FieldReader(tolerant).read_field("answer", document, value));
  return value;
}

// What a newer server has added counts as an update.
template <class Enum>
Enum named_up_to(Enum last, const Text& name) {
  for (int value = 0; value <= static_cast<int>(last); ++value) {
    if (name == to_string(static_cast<Enum>(value))) return static_cast<Enum>(value);
  }
  return Enum::Updated;
}

}  // namespace

Result<Json> ClusterReader::fetch(const Key& key, const std::string& rest,
                                  std::string_view group_prefix) const {
  const KindInfo& kind = info(key.kind);
  if (key.kind == Kind::Settings || kind.group != info(Kind::Unit).group) {
    return usage_error(fmt::format("a cluster does not get its {} from sluice", kind.plural));
  }
  std::string path = fmt::format("/apis/{}{}/", group_prefix, codec::api_version_of(key.kind));
  if (!key.ns.empty()) path += fmt::format("namespaces/{}/", url_escaped(key.ns));
  path += kind.plural;
  if (!key.name.empty()) path += '/' + url_escaped(key.name);
  return run_kubectl(cluster_, {"get", "--raw", path + rest}).and_then(codec::parse_json);
}

Result<ObjectPtr> ClusterReader::call(const api::Get& request) const {
  SLUICE_TRY(require_newest(request.as_of));
  return fetch(request.key, "").and_then(object_in);
}

Result<api::Page> ClusterReader::call(const api::ListPage& request) const {
  SLUICE_TRY(require_newest(request.as_of));
  const Filter& filter = request.filter;
  if (!filter.kind) return usage_error("through a cluster's API server, name one kind");
  const Result<Json> list = fetch({*filter.kind, filter.ns, {}}, narrowing_query(filter));
  SLUICE_TRY(list);
  const auto revision = parse_integer((*list)["metadata"]["resourceVersion"].text());
  api::Page page{.revision = Revision{static_cast<std::uint64_t>(revision.value_or(0))}};
  for (const Json& item : (*list)["items"].items()) {
    const Result<ObjectPtr> object = object_in(item);
    SLUICE_TRY(object);
    if (matches(filter, **object)) page.objects.push_back(*object);
  }
  return page;
}

// The visibility API has only the units' names.
Result<std::vector<api::Position>> ClusterReader::call(const api::Positions& request) const {
  const Key& queue = request.queue;
  const Result<Json> summary = fetch(
      queue, fmt::format("/pendingworkloads?offset={}&limit={}", request.offset, request.limit),
      "visibility.");
  SLUICE_TRY(summary);
  Filter waiting{.kind = Kind::Unit, .ns = queue.ns};
  if (queue.kind == Kind::LocalQueue) waiting.queue = queue.name;
  waiting.fields.push_back({Field::Phase, to_string(Phase::Pending)});
  const Result<api::Page> page = call(api::ListPage{waiting});
  SLUICE_TRY(page);
  std::map<Key, ObjectPtr> units;
  for (const ObjectPtr& unit : page->objects) units[unit->key()] = unit;

  std::vector<api::Position> positions;
  for (const Json& item : (*summary)["items"].items()) {
    const Json& metadata = item["metadata"];
    const auto unit =
        units.find({Kind::Unit, metadata["namespace"].text(), metadata["name"].text()});
    if (unit == units.end()) continue;
    const auto place = [&](std::string_view name) {
      return static_cast<std::size_t>(item[name].to_integer().value_or(0));
    };
    positions.push_back(
        {unit->second, place("positionInClusterQueue"), place("positionInLocalQueue")});
  }
  return positions;
}

Result<api::HistoryPage> ClusterReader::call(const api::History& request) const {
  const Result<Json> history =
      fetch(request.key, fmt::format("/history?limit={}&before={}", request.limit,
                                     number(request.before.value_or(Revision{}))));
  SLUICE_TRY(history);
  api::HistoryPage page{.more = (*history)["more"].is_true()};
  for (const Json& item : (*history)["items"].items()) {
    const Result<ObjectPtr> object = object_in(item["object"]);
    SLUICE_TRY(object);
    page.entries.push_back({{named_up_to(ChangeType::Deleted, item["type"].text()),
                             named_up_to(last_cause, item["cause"].text()), *object},
                            parse_timestamp(item["time"].text()).value_or(Timestamp{}),
                            item["principal"].text()});
  }
  return page;
}

Result<Explanation> ClusterReader::call(const api::Explain& request) const {
  return fetch(request.unit, request.thorough ? "/explanation?thorough=true" : "/explanation")
      .and_then(value_in<Explanation>);
}

Result<Estimates> ClusterReader::call(const api::Estimate& request) const {
  return fetch(request.queue, "/estimates").and_then(value_in<Estimates>);
}

}  // namespace sluice::cli
