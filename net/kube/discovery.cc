#include "net/kube/discovery.h"

#include <fmt/core.h>

#include <map>
#include <vector>

#include "engine/model/syntax.h"
#include "net/http/syntax.h"
#include "net/kube/patch/openapi.h"
#include "net/kube/routes.h"

namespace sluice::kube {
namespace {

using codec::Json;
using Documents = std::map<std::string, std::string>;  // By path.

Json strings(std::initializer_list<std::string_view> texts) {
  Json list = Json::array();
  for (const std::string_view text : texts) {
    if (!text.empty()) list.edit_items().push_back(Json::string(text));
  }
  return list;
}

Json typed(std::string_view kind) {
  return Json::object({{"kind", Json::string(kind)}, {"apiVersion", Json::string("v1")}});
}

Json resource_entry(const KindInfo& kind, std::string_view subresource, Json verbs) {
  const bool main = subresource.empty();
  return Json::object(
      {{"name", Json::string(fmt::format("{}{}{}", kind.plural, main ? "" : "/", subresource))},
       {"singularName", Json::string(main ? lower_case(kind.name) : "")},
       {"namespaced", Json::boolean(kind.namespaced)},
       {"kind", Json::string(kind.name)},
       {"verbs", std::move(verbs)}});
}

void add_entries(List<Json>& entries, const Resource& resource) {
  const KindInfo& kind = info(resource.kind);
  const bool is_namespace = kind.kind == Kind::Namespace;
  Json entry = resource_entry(kind, "",
                              strings({"create", "delete", is_namespace ? "" : "deletecollection",
                                       "get", "list", "patch", "update", "watch"}));
  const auto& names = kind.short_names;
  entries.push_back(entry.set("shortNames", strings({names[0], names[1], names[2]})));
  if (kind.has_status) {
    entries.push_back(resource_entry(kind, "status", strings({"get", "patch", "update"})));
  }
  for (const Subresource& own : own_subresources(resource)) {
    entries.push_back(
        resource_entry(kind, own.name, strings({"get"})).set("kind", Json::string(own.kind)));
  }
}

List<Json> visibility_entries() {
  List<Json> entries;
  for (const Kind queue : {Kind::ClusterQueue, Kind::LocalQueue}) {
    entries.push_back(resource_entry(info(queue), "", strings({})));
    entries.push_back(resource_entry(info(queue), "pendingworkloads", strings({"get"}))
                          .set("kind", Json::string("PendingWorkloadsSummary")));
  }
  return entries;
}

// Adds the documents of one version of a group. Its first version is the preferred one.
void add_version(Documents& documents, Json& groups, std::string_view api_version,
                 const List<Json>& entries) {
  documents[path_of(api_version)] = to_string(typed("APIResourceList")
                                                  .set("groupVersion", Json::string(api_version))
                                                  .set("resources", Json::array(entries)));
  if (api_version == "v1") return;
  std::string_view version = api_version;
  const std::string_view name = take_until(version, '/');
  const Json entry = Json::object(
      {{"groupVersion", Json::string(api_version)}, {"version", Json::string(version)}});
  List<Json>& all = groups.edit_items();
  if (all.empty() || all.back()["name"].text() != name) {
    all.push_back(typed("APIGroup").set("name", Json::string(name)).set("preferredVersion", entry));
  }
  Json& group = all.edit().back();
  group.edit("versions").edit_items().push_back(entry);
  documents[path_of(name)] = to_string(group);
}

// kubectl finds a kind by its item's path, and leaves the checking of fields to a server whose
// PATCH there has the parameter fieldValidation.
void add_to_openapi(Json& document, const Resource& resource) {
  const KindInfo& kind = info(resource.kind);
  constexpr std::string_view extension = "x-kubernetes-group-version-kind";
  const Json identity = Json::object({{"group", Json::string(resource.group())},
                                      {"version", Json::string(resource.version())},
                                      {"kind", Json::string(kind.name)}});
  const Json validation = Json::object({{"name", Json::string("fieldValidation")},
                                        {"in", Json::string("query")},
                                        {"schema", Json().set("type", Json::string("string"))}});
  Json& item = document.edit("paths").edit(
      fmt::format("/{}/{}{}/{{name}}", path_of(resource.api_version()),
                  kind.namespaced ? "namespaces/{namespace}/" : "", kind.plural));
  item.edit("get").set(extension, identity);
  item.edit("patch").set(extension, identity).set("parameters", Json::array({validation}));
  Json schema = openapi_schema(resource.kind, resource.form);
  if (resource.is_v1beta1) codec::downgrade_schema(resource.kind, schema);
  document.edit("components")
      .edit("schemas")
      .set(kind.name, schema.set(extension, Json::array({identity})));
}

Json openapi_document(std::string_view format, std::string_view version) {
  Json document = Json().set(format, Json::string(version));
  document.edit("info")
      .set("title", Json::string("sluice"))
      .set("version", Json::string(SLUICE_VERSION));
  return document.set("paths", Json::object());
}

Documents make_documents(Audience audience) {
  Documents documents;
  documents["version"] =
      R"({"major":"1","minor":"34","gitVersion":"v1.34.0+sluice.)" SLUICE_VERSION R"(",)"
      R"("gitCommit":"","gitTreeState":"","buildDate":"","goVersion":"","compiler":"",)"
      R"("platform":""})";
  if (audience == Audience::Client) {
    documents["api"] =
        R"({"kind":"APIVersions","versions":["v1"],"serverAddressByClientCIDRs":[]})";
  } else {
    // Without it the cluster logs an error and asks again and again.
    documents["openapi/v2"] = to_string(openapi_document("swagger", "2.0"));
  }

  std::vector<std::string_view> versions;
  for (const Resource& resource : resources()) {
    if (audience == Audience::Cluster && !resource.is_kueue()) continue;
    if (versions.empty() || versions.back() != resource.api_version()) {
      versions.push_back(resource.api_version());
    }
  }
  Json groups;
  Json openapi_index;
  for (const std::string_view version : versions) {
    List<Json> entries;
    Json openapi = openapi_document("openapi", "3.0.0");
    for (const Resource& resource : resources()) {
      if (resource.api_version() != version) continue;
      add_entries(entries, resource);
      add_to_openapi(openapi, resource);
    }
    add_version(documents, groups, version, entries);
    const std::string path = "openapi/v3/" + path_of(version);
    documents[path] = to_string(openapi);
    openapi_index.edit(path_of(version)).set("serverRelativeURL", Json::string('/' + path));
  }
  // Last, since its plurals are also Kueue's and kubectl takes the first.
  for (const bool is_v1beta1 : {false, true}) {
    add_version(documents, groups, visibility_version_of({.is_v1beta1 = is_v1beta1}),
                visibility_entries());
  }
  documents["apis"] = to_string(typed("APIGroupList").set("groups", groups));
  documents["openapi/v3"] = to_string(Json().set("paths", openapi_index));
  return documents;
}

}  // namespace

std::optional<http::Response> find_document(std::span<const std::string> path, Audience audience) {
  std::string joined;
  for (const std::string& segment : path) joined.append(joined.empty() ? "" : "/").append(segment);
  // An empty protobuf message. kubectl needs one for files of the kind List.
  if (joined == "openapi/v2" && audience == Audience::Client) {
    return http::Response{.content_type = "application/octet-stream"};
  }

  static const Documents for_clients = make_documents(Audience::Client);
  static const Documents for_clusters = make_documents(Audience::Cluster);
  const Documents& documents = audience == Audience::Client ? for_clients : for_clusters;
  const auto found = documents.find(joined);
  if (found == documents.end()) return std::nullopt;
  return http::Response{.body = found->second};
}

}  // namespace sluice::kube
