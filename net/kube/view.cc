#include "net/kube/view.h"

#include <fmt/core.h>

#include "engine/model/syntax.h"
#include "net/http/syntax.h"
#include "net/kube/patch/managed_fields.h"
#include "net/kube/table.h"
#include "storage/codec/json/template_check.h"

namespace sluice::kube {

std::optional<View> View::negotiate(const Resource& resource, std::string_view accept,
                                    std::string_view include_object) {
  if (accept.empty()) accept = "*/*";
  while (!accept.empty()) {
    const http::MediaType type = http::parse_media_type(take_until(accept, ','));
    if (type.name != "application/json" && type.name != "application/*" && type.name != "*/*") {
      continue;
    }
    const std::string_view as = type.parameter("as");
    if (as.empty()) return View(resource, false, Detail::Whole);
    if (type.parameter("g") != "meta.k8s.io" || type.parameter("v") != "v1") continue;
    if (as == "PartialObjectMetadata" || as == "PartialObjectMetadataList") {
      return View(resource, false, Detail::Metadata);
    }
    if (as == "Table") {
      if (include_object == "None") return View(resource, true, Detail::None);
      return View(resource, true, include_object == "Object" ? Detail::Whole : Detail::Metadata);
    }
  }
  return std::nullopt;
}

void View::write_type(std::string& out, std::string_view kind_suffix) const {
  if (table_) {
    out += R"({"kind":"Table","apiVersion":"meta.k8s.io/v1")";
    return;
  }
  const bool whole = detail_ == Detail::Whole;
  out += fmt::format(R"({{"kind":"{}{}","apiVersion":"{}")",
                     whole ? info(resource_.kind).name : "PartialObjectMetadata", kind_suffix,
                     whole ? resource_.api_version() : "meta.k8s.io/v1");
}

void View::write_object(std::string& out, const Object& object, bool with_columns) const {
  if (table_) begin_list(out, with_columns);
  write_item(out, object);
  if (table_) end_list(out, object.revision);
}

void View::begin_list(std::string& out, bool with_columns) const {
  write_type(out, "List");
  if (table_ && with_columns) {
    out += R"(,"columnDefinitions":)";
    write_column_definitions(out, resource_.kind);
  }
  out += table_ ? R"(,"rows":[)" : R"(,"items":[)";
}

void View::write_item(std::string& out, const Object& object) const {
  if (table_) {
    out += R"({"cells":)";
    write_cells(out, object, std::chrono::floor<Duration>(std::chrono::system_clock::now()));
    out += R"(,"object":)";
  }
  switch (detail_) {
    case Detail::None:
      out += "null";
      break;
    case Detail::Metadata:
      // Nobody reads the owners in a table, and they would be most of its cost.
      codec::write_partial_object(out, object,
                                  table_ ? "" : managed_fields_of(object, resource_.form));
      break;
    case Detail::Whole: {
      const std::optional<Object> mended = codec::with_decodable_templates(object);
      const Object& shown = mended ? *mended : object;
      codec::write_object(out, shown, resource_.form, managed_fields_of(shown, resource_.form));
      break;
    }
  }
  if (table_) out += '}';
}

void View::end_list(std::string& out, Revision revision, std::string_view continue_token) {
  out += fmt::format(R"(],"metadata":{{"resourceVersion":"{}")", number(revision));
  if (!continue_token.empty()) {
    out += R"(,"continue":)";
    codec::write_json_string(out, continue_token);
  }
  out += "}}";
}

void View::write_bookmark(std::string& out, Revision revision, bool ends_initial_events) const {
  write_type(out, "");
  out += fmt::format(R"(,"metadata":{{"resourceVersion":"{}")", number(revision));
  if (ends_initial_events) out += R"(,"annotations":{"k8s.io/initial-events-end":"true"})";
  out += "}}";
}

}  // namespace sluice::kube
