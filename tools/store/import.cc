
#include "storage/offline/import.h"

#include <array>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "storage/offline/export.h"
#include "tools/cli/names.h"
#include "tools/manifests/manifests.h"
#include "tools/manifests/paths.h"
#include "tools/store/commands.h"
#include "tools/store/support.h"

namespace sluice::store {
namespace {

struct ImportFlags {
  std::string data;
  std::vector<std::string> paths;
  Format format = Format::Table;
};

storage::Export objects_of(std::vector<manifests::File> files) {
  storage::Export all;
  for (manifests::File& file : files) {
    for (const std::string& warning : file.warnings) report("warning: " + warning);
    for (manifests::FileObject& entry : file.entries)
      all.objects.push_back(std::move(entry.object));
  }
  return all;
}

// Reads an export or manifests. The input may be a pipe, so it is read only once.
Result<storage::Export> read_either_form(const std::string& name, std::istream& input) {
  constexpr std::size_t header_bytes_max = 4 * limits::kib;
  manifests::FileText file{name, {}};
  for (char c = 0; c != '\n' && file.text.size() < header_bytes_max && input.get(c);)
    file.text += c;
  if (storage::starts_export(file.text)) {
    return storage::read_export(name, file.text, input, ProgressLine().callback());
  }
  for (std::array<char, 64 * limits::kib> buffer{}; input;) {
    input.read(buffer.data(), buffer.size());
    file.text.append(buffer.data(), input.gcount());
    SLUICE_TRY(manifests::require_within_size(file));
  }
  if (input.bad()) return fail(Code::Io, "cannot read " + name);
  auto read = manifests::read_text(name, file.text, {.with_state = true});
  if (!read && file.text.find("\"sluiceExport\"") < header_bytes_max) {
    return fail(Code::Malformed, name +
                                     ":1: an export must have its header on the first line, and "
                                     "one JSON object on each line");
  }
  SLUICE_TRY(read);
  return objects_of({std::move(*read)});
}

Result<storage::Export> read_import(const std::vector<std::string>& paths) {
  const std::string& path = paths.front();
  if (paths.size() == 1 && path == "-") {
    std::ios::sync_with_stdio(false);  // Otherwise each byte is a call of its own.
    return read_either_form("stdin", std::cin);
  }
  if (std::error_code unknown; paths.size() == 1 && !std::filesystem::is_directory(path, unknown)) {
    if (std::ifstream file(path); file) return read_either_form(path, file);
  }
  return manifests::read_files(paths, {.with_state = true}).map(objects_of);
}

Result<> import_store(const ImportFlags& flags) {
  auto read = read_import(flags.paths);
  SLUICE_TRY(read);
  const auto store = storage::import_objects(std::move(*read), flags.data, cli::wall_time(),
                                             ProgressLine().callback());
  SLUICE_TRY(store);
  if (flags.format == Format::Json) {
    print_json(to_json(flags.data, *store));
  } else {
    print_incarnation(flags.data, *store);
  }
  return {};
}

}  // namespace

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
