#include "tools/manifests/manifests.h"

#include <fmt/core.h>

#include "engine/model/foresight.h"
#include "engine/model/syntax.h"
#include "engine/model/validation.h"
#include "storage/codec/json/objects.h"
#include "tools/manifests/job.h"
#include "tools/manifests/normalize.h"
#include "tools/manifests/paths.h"

namespace sluice::manifests {
namespace {

using codec::Json;

void add_objects(Source source, std::vector<Source>& sources) {
  const Json& document = source.document;
  std::string_view kind = document["kind"].text();
  const bool is_list = kind.ends_with("List") && document.find("items") != nullptr &&
                       (document["items"].is_array() || document["items"].is_null());
  if (!is_list && !document.is_array()) {
    if (!document.is_null()) sources.push_back(std::move(source));
    return;
  }
  if (is_list) kind.remove_suffix(4);
  const List<Json>& items = is_list ? document["items"].items() : document.items();
  const codec::SourceLines::Node lines = source.lines.at(is_list ? "items" : "").root();
  for (std::size_t i = 0; i < items.size(); ++i) {
    Json item = items[i];
    // The items of a typed list may leave these out.
    if (item.is_object() && item["kind"].is_null() && !kind.empty()) {
      item.set("kind", Json::string(kind)).set("apiVersion", document["apiVersion"]);
    }
    add_objects({source.file, std::move(item), codec::SourceLines(lines.children[i])}, sources);
  }
}

Result<> add_file(File& file, std::string_view text, std::vector<Source>& sources) {
  Result<std::vector<codec::Document>> documents = codec::parse_yaml(text);
  if (!documents) {
    std::string_view fault = documents.error().message;
    take_prefix(fault, "line ");
    return fail(documents.error().code, fmt::format("{}:{}", printable(file.name), fault));
  }
  for (codec::Document& document : *documents) {
    add_objects({&file, std::move(document.value), std::move(document.lines)}, sources);
  }
  return {};
}

Result<Kind> known_kind(const Json& document) {
  if (!document.is_object()) {
    return fail(Code::Malformed, fmt::format("expected an object with apiVersion and kind, not {}",
                                             describe(document)));
  }
  Result<Kind> kind = codec::kind_of(document);
  if (!kind && kind.error().code == Code::Malformed && kind.error().field == "kind") {
    kind.error().message += fmt::format(", {}", job_kinds);
  }
  return kind;
}

Result<> validate_entry(const Definition& definition) {
  if (!definition.key.name.empty() || definition.metadata.generate_name.empty()) {
    return validate_definition(definition);
  }
  Definition named = definition;
  named.key.name = definition.metadata.generate_name.str() + "x";  // For the random suffix.
  return validate_definition(named).map_error([](Error error) {
    if (error.field == "metadata.name") error.field = "metadata.generateName";
    return error;
  });
}

Result<Object> to_object(Json document, const Options& options) {
  upgrade_kueue_version(document);
  const Result<Kind> kind = known_kind(document);
  SLUICE_TRY(kind);
  if (*kind == Kind::Unit) tidy_pod_sets(document);
  if (!options.with_state) remove_server_metadata(document);
  Result<Object> object =
      codec::read_object(document, {.skip_status = !options.with_state, .lenient_scalars = true});
  SLUICE_TRY(object);
  Definition& definition = object->definition.edit();
  if (info(*kind).namespaced && definition.key.ns.empty()) definition.key.ns = options.ns;
  if (*kind == Kind::Unit && !options.queue.empty()) {
    std::get<UnitSpec>(definition.spec).queue_name = options.queue;
  }
  SLUICE_TRY(validate_entry(definition));
  return object;
}

Result<std::vector<File>> read_texts(const std::vector<FileText>& texts, std::string_view origin,
                                     const Options& options) {
  std::vector<File> files(texts.size());
  std::vector<Source> sources;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    files[i].name = texts[i].name;
    SLUICE_TRY(add_file(files[i], texts[i].text, sources));
  }
  if (sources.empty()) {
    return fail(Code::Malformed, fmt::format("{}: there is no object in it", printable(origin)));
  }
  SLUICE_TRY(turn_jobs_into_units(sources, options));
  for (Source& source : sources) {
    if (source.document.is_null()) continue;
    Result<Object> object = to_object(std::move(source.document), options);
    if (!object) return tl::unexpected(source.locate(object.error()));
    source.file->entries.push_back({std::move(*object), source.lines});
  }
  std::vector<File> kept;
  std::vector<std::string> warnings;  // Of files whose only object joined another file's.
  for (File& file : files) {
    if (file.entries.empty()) {
      warnings.insert(warnings.end(), file.warnings.begin(), file.warnings.end());
    } else {
      kept.push_back(std::move(file));
    }
  }
  kept.front().warnings.insert(kept.front().warnings.end(), warnings.begin(), warnings.end());
  return kept;
}

}  // namespace

std::vector<Operation> File::operations(bool only_new) const {
  std::vector<Operation> all;
  all.reserve(entries.size());
  for (const Entry& entry : entries) {
    const Box<Definition>& definition = entry.object.definition;
    if (only_new) {
      all.emplace_back(definition->key,
                       op::Create{.definition = definition, .create_namespace = true});
    } else {
      all.push_back(application_of(definition));
    }
  }
  return all;
}

Error File::locate(Error error) const {
  if (error.operation && *error.operation < entries.size()) {
    const codec::SourceLines& lines = entries[*error.operation].lines;
    return located(name, lines, std::move(error));
  }
  error.message = fmt::format("{}: {}", printable(name), to_string(error));
  error.field.clear();
  return error;
}

Result<std::vector<File>> read_files(std::span<const std::string> paths, const Options& options) {
  const Result<std::vector<FileText>> texts = read_paths(paths);
  SLUICE_TRY(texts);
  std::string origin;
  for (const std::string& path : paths) {
    origin += fmt::format("{}{}", origin.empty() ? "" : ", ", path == "-" ? "stdin" : path);
  }
  return read_texts(*texts, origin, options);
}

Result<File> read_text(const std::string& name, std::string_view text, const Options& options) {
  Result<std::vector<File>> files = read_texts({{name, std::string(text)}}, name, options);
  SLUICE_TRY(files);
  return std::move(files->front());
}

}  // namespace sluice::manifests
