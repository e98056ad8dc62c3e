#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>

#include "storage/export.h"
#include "storage/import.h"
#include "tools/cli/names.h"
#include "tools/manifests/manifests.h"
#include "tools/store/commands.h"
#include "tools/store/support.h"

namespace sluice::store {
namespace {

struct ExportFlags {
  std::string data;
  storage::Point at;
};

struct ImportFlags {
  std::string data;
  std::vector<std::string> paths;
  Format format = Format::Table;
};

Result<> export_store(const ExportFlags& flags) {
  auto store = open_to_read(flags.data);
  SLUICE_TRY(store);
  const auto at = storage::revision_of(store->snapshot, flags.at);
  SLUICE_TRY(at);
  return write_export(store->snapshot, *at, print, ProgressLine().callback_beside_output());
}

storage::Export objects_of(std::vector<manifests::File> files) {
  storage::Export all;
  for (manifests::File& file : files) {
    for (const std::string& warning : file.warnings) report("warning: " + warning);
    for (manifests::Entry& entry : file.entries) all.objects.push_back(std::move(entry.object));
  }
  return all;
}

Result<storage::Export> read_import(const std::vector<std::string>& paths) {
  const manifests::Options options{.with_state = true};
  const std::string& path = paths.front();
  std::ifstream file;
  std::error_code unknown;
  if (path != "-" && !std::filesystem::is_directory(path, unknown)) file.open(path);
  if (paths.size() > 1 || (path != "-" && !file.is_open())) {
    return manifests::read_files(paths, options).map(objects_of);
  }

  // It may be a pipe, so it is read only once.
  std::istream& input = file.is_open() ? file : std::cin;
  const std::string name = file.is_open() ? path : "stdin";
  std::string first_line;
  std::getline(input, first_line);
  if (storage::starts_export(first_line)) {
    return storage::read_export(name, first_line, input, ProgressLine().callback());
  }
  std::ostringstream text;
  text << first_line << '\n' << input.rdbuf();
  auto read = manifests::read_text(name, text.view(), options);
  SLUICE_TRY(read);
  if (read->entries.empty()) return fail(Code::Invalid, name + " holds no object");
  return objects_of({std::move(*read)});
}

Result<> import_store(const ImportFlags& flags) {
  auto read = read_import(flags.paths);
  SLUICE_TRY(read);
  const auto store = storage::import_objects(std::move(read->objects), read->revision, flags.data,
                                             cli::wall_time(), ProgressLine().callback());
  SLUICE_TRY(store);
  if (flags.format == Format::Json) {
    print_json(to_json(*store));
  } else {
    print_incarnation(flags.data, *store);
  }
  return {};
}

}  // namespace

Command export_command() {
  auto flags = std::make_shared<ExportFlags>();
  return {.name = "export",
          .summary = "Print a store's objects in a portable form that import reads",
          .details = "The JSON Lines keep uids, order and reservations, but no history.",
          .example = "sluice store export --data /var/lib/sluice > state.jsonl",
          .options = {data_option(flags->data), at_option(flags->at)},
          .run = [flags](Invocation&) { return export_store(*flags); }};
}

Command import_command() {
  auto flags = std::make_shared<ImportFlags>();
  return {.name = "import",
          .summary = "Make a new store from an export, or from a Kueue cluster's objects",
          .details = "Units keep their order, and those that are running stay charged.",
          .example =
              "sluice store import -f state.jsonl --data /var/lib/sluice\n"
              "kubectl get -A -o yaml resourceflavors,clusterqueues,localqueues,workloads |\n"
              "  sluice store import -f - --data /var/lib/sluice",
          .options = {{"-f,--filename", "FILE", "One export, or files of objects; - is stdin",
                       into(flags->paths), Use::RepeatedAtLeastOnce},
                      new_data_option(flags->data),
                      report_option(flags->format)},
          .run = [flags](Invocation&) { return import_store(*flags); }};
}

}  // namespace sluice::store
