#include "tools/manifests/manifests.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "engine/lifecycle/apply.h"
#include "engine/lifecycle/priority.h"
#include "engine/model/foresight.h"
#include "engine/model/syntax.h"
#include "engine/validation/validation.h"
#include "storage/codec/json/versions.h"
#include "tools/manifests/job_kinds.h"
#include "tools/manifests/job_units.h"
#include "tools/manifests/normalize.h"
#include "tools/manifests/queues.h"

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

// Of the settings of a stored kind that bear on queueing elsewhere and do nothing here.
void warn_of_object(Source& source, const Object& object) {
  const Cursor root(source);
  if (object.kind() == Kind::PriorityClass &&
      object.spec_as<PriorityClassSpec>().preemption_policy == "Never") {
    root["preemptionPolicy"].warn("is ignored; a cluster queue's `preemption` says who preempts");
  }
  if (object.kind() != Kind::Unit || source.is_from_job) return;
  warn_of_metadata(root["metadata"]);
  for (const Cursor& pod_set : root["spec"]["podSets"].items()) warn_of_pod(pod_set["template"]);
}

Result<Object> read_document(Source& source, const Options& options) {
  std::vector<std::string> unknown;
  codec::ReadOptions reading{.unknown_fields = options.unknown_fields,
                             .warnings = &unknown,
                             .skip_status = !options.with_state,
                             .lenient_scalars = true};
  if (options.store != nullptr) {
    reading.find_stored = [&](Key key) {
      if (key.ns.empty()) key.ns = options.ns;
      const Result<std::vector<ObjectPtr>> found = options.store->find({&key, 1});
      return found && !found->empty() ? found->front() : nullptr;
    };
  }
  Result<Object> object = codec::read_object(source.document, reading);
  for (const std::string& warning : unknown) source.warn({}, warning);
  return object;
}

Result<FileObject> to_entry(Source& source, const Options& options) {
  Json& document = source.document;
  codec::upgrade_kueue_version(document);
  const Result<Kind> kind = known_kind(document);
  SLUICE_TRY(kind);
  if (*kind == Kind::Unit) tidy_pod_sets(document);
  if (!options.with_state) remove_server_metadata(document);
  Result<Object> object = read_document(source, options);
  SLUICE_TRY(object);
  Definition& definition = object->definition.edit();
  if (info(*kind).namespaced && definition.key.ns.empty()) definition.key.ns = options.ns;
  if (*kind == Kind::Unit && !options.queue.empty()) {
    std::get<UnitSpec>(definition.spec).queue_name = options.queue;
  }
  SLUICE_TRY(validate_entry(definition));
  warn_of_object(source, *object);
  return FileObject{std::move(*object), source.lines, codec::states_suspension(document),
                    source.merge};
}

// What shows that a Workload has ended, if anything does.
Text ending_of(const Json& document) {
  if (document["kind"].text() != info(Kind::Unit).name) return {};
  const Text finished = true_condition_among(document["status"], condition::finished);
  const bool is_going = !document["metadata"]["deletionTimestamp"].is_null();
  return finished.empty() && is_going ? "a deletionTimestamp" : finished;
}

// Of two different objects with one key, the later would silently replace the earlier. That may be
// meant for a queue, but a unit's work would be lost.
class Repeats {
 public:
  Result<> check(const Source& source, const Object& object) {
    if (object.key().name.empty()) return {};
    const auto& [first, definition] =
        seen_.try_emplace(object.key(), &source, object.definition).first->second;
    if (definition == object.definition) return {};
    const std::string place =
        fmt::format("{}:{}", printable(first->file->name), first->lines.line_of());
    if (object.kind() != Kind::Unit) {
      source.warn("metadata.name", fmt::format("it replaces the one at {}", place));
      return {};
    }
    return invalid("metadata.name",
                   fmt::format("the {} at {} also becomes a unit of this name, so this {} would "
                               "replace it",
                               origin_of(*definition), place, origin_of(*object.definition)));
  }

 private:
  std::map<Key, std::pair<const Source*, Box<Definition>>> seen_;
};

Result<> add_entries(std::vector<Source>& sources, const Options& options) {
  Repeats repeats;
  for (Source& source : sources) {
    const Text ending = options.with_state || options.rerun ? Text() : ending_of(source.document);
    if (!ending.empty()) {
      source.warn_of_ending(ending);
      continue;
    }
    Result<FileObject> entry = to_entry(source, options);
    const Result<> valid = entry.and_then([&](const FileObject& read) {
      return options.with_state ? Result<>() : repeats.check(source, read.object);
    });
    if (!valid) return tl::unexpected(source.locate(valid.error()));
    source.file->entries.push_back(std::move(*entry));
  }
  return {};
}

// A unit gets the default class when it is created, so that must be stored first.
void put_default_classes_first(std::vector<File>& files) {
  const auto is_unit = [](const FileObject& entry) { return entry.object.kind() == Kind::Unit; };
  const auto is_default = [](const FileObject& entry) { return is_default_class(entry.object); };
  const auto first = std::ranges::find_if(
      files, [&](const File& file) { return std::ranges::any_of(file.entries, is_unit); });
  const auto others = std::stable_partition(first, files.end(), [&](const File& file) {
    return std::ranges::any_of(file.entries, is_default);
  });
  for (auto file = first; file != others; ++file) {
    std::stable_partition(std::ranges::find_if(file->entries, is_unit), file->entries.end(),
                          is_default);
  }
}

// The first file that is kept gets the warnings of the others.
std::vector<File> without_empty_files(std::vector<File> files) {
  std::vector<File> kept;
  std::vector<std::string> warnings;
  for (File& file : files) {
    if (file.entries.empty()) {
      warnings.insert(warnings.end(), file.warnings.begin(), file.warnings.end());
    } else {
      kept.push_back(std::move(file));
    }
  }
  if (kept.empty()) kept.push_back({files.front().name});
  kept.front().warnings.insert(kept.front().warnings.end(), warnings.begin(), warnings.end());
  return kept;
}

}  // namespace

std::vector<Operation> FileObject::operations(bool only_new) const {
  const Operation creation(object.key(),
                           op::Create{.definition = object.definition, .create_namespace = true});
  Operation application = application_of(object.definition, !states_suspension);
  if (!merge) return {only_new ? creation : application};

  std::vector<Operation> all;
  for (const ObjectPtr& unit : merge->replaced) {
    all.emplace_back(unit->key(), op::Delete{}, Precondition{.revision = unit->revision});
  }
  if (merge->revised && (!only_new || merge->adds_document)) {
    application.precondition.revision = merge->revised->revision;
    all.push_back(std::move(application));
  } else {
    all.push_back(creation);
  }
  return all;
}

std::vector<Operation> File::operations(bool only_new) const {
  std::vector<Operation> all;
  all.reserve(entries.size());
  for (const FileObject& entry : entries) {
    std::ranges::move(entry.operations(only_new), std::back_inserter(all));
  }
  return all;
}

Error File::locate(Error error) const {
  std::size_t so_far = 0;
  for (const FileObject& entry : entries) {
    so_far += entry.operations().size();
    if (error.operation && *error.operation < so_far) {
      return located(name, entry.lines, std::move(error));
    }
  }
  error.message = fmt::format("{}: {}", printable(name), to_string(error));
  error.field.clear();
  return error;
}

Result<std::vector<File>> read_texts(std::span<const std::string> paths,
                                     std::span<const FileText> texts, const Options& options) {
  std::vector<File> files(texts.size());
  std::vector<Source> documents;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    files[i].name = texts[i].name;
    SLUICE_TRY(add_file(files[i], texts[i].text, documents));
  }
  if (documents.empty()) {
    std::string origin;
    for (const std::string& path : paths) {
      origin += fmt::format("{}{}", origin.empty() ? "" : ", ", path == "-" ? "stdin" : path);
    }
    return fail(Code::Malformed, fmt::format("{}: there is no object in it", printable(origin)));
  }
  Result<std::vector<Source>> sources = with_jobs_as_units(std::move(documents), options);
  SLUICE_TRY(sources);
  sources = with_queues_converted(std::move(*sources), options);
  SLUICE_TRY(sources);
  SLUICE_TRY(add_entries(*sources, options));
  if (!options.with_state) put_default_classes_first(files);
  return without_empty_files(std::move(files));
}

Result<std::vector<File>> read_files(std::span<const std::string> paths, const Options& options) {
  const Result<std::vector<FileText>> texts = read_paths(paths);
  SLUICE_TRY(texts);
  return read_texts(paths, *texts, options);
}

Result<std::shared_ptr<const KindTable>> read_kinds(const std::string& path) {
  const Result<std::vector<FileText>> texts = read_paths({&path, 1});
  SLUICE_TRY(texts);
  const auto kinds = std::make_shared<KindTable>();
  for (const FileText& text : *texts) {
    File file{text.name};
    std::vector<Source> sources;
    SLUICE_TRY(add_file(file, text.text, sources));
    for (Source& source : sources) {
      allow_only(Cursor(source), "kinds");
      if (!source.document.is_object())
        Cursor(source).refuse("expected a map with the key \"kinds\"");
      if (source.fault) return tl::unexpected(source.locate(*source.fault));
      const Result<> added = kinds->add(source.document["kinds"]);
      if (!added) return tl::unexpected(source.locate(added.error()));
    }
  }
  return kinds;
}

Result<File> read_text(const std::string& name, std::string_view text, const Options& options) {
  const FileText file{name, std::string(text)};
  Result<std::vector<File>> files = read_texts({&name, 1}, {&file, 1}, options);
  SLUICE_TRY(files);
  return std::move(files->front());
}

}  // namespace sluice::manifests
