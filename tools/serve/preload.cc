#include "tools/serve/preload.h"

#include <utility>

#include "engine/lifecycle/apply.h"
#include "tools/serve/log.h"

namespace sluice {
namespace {

// Empty if there is none.
std::string_view objection_to(const Key& key) {
  if (key.kind == Kind::Unit) {
    return "--apply takes no units, since each start would submit them anew; use `sluice apply`";
  }
  if (key.kind == Kind::Settings) return "--apply takes no settings; give them with --config";
  if (key.name.empty()) return "--apply needs a name, since each start would generate another";
  return {};
}

}  // namespace

Result<std::vector<manifests::File>> read_preload(std::span<const std::string> paths) {
  if (paths.empty()) return std::vector<manifests::File>();
  Result<std::vector<manifests::File>> files = manifests::read_files(paths);
  SLUICE_TRY(files);
  for (const manifests::File& file : *files) {
    for (std::uint32_t index = 0; index < file.entries.size(); ++index) {
      const std::string_view objection = objection_to(file.entries[index].object.key());
      if (objection.empty()) continue;
      return tl::unexpected(file.locate({.message = std::string(objection), .operation = index}));
    }
    for (const std::string& warning : file.warnings) write_log(service::Severity::Warning, warning);
  }
  return files;
}

Preload::Preload(service::Service& service) : session_(service, {.principal = "serve"}) {}

void Preload::apply(std::span<const manifests::File> files, service::Reply<> done) {
  if (files.empty()) return done({});
  apply_file(files.front(), files.subspan(1), std::move(done));
}

void Preload::apply_file(const manifests::File& file, std::span<const manifests::File> later,
                         service::Reply<> done) {
  if (file.entries.empty()) return apply(later, std::move(done));
  const auto go_on = [this, file, later, done](const Result<service::Receipt>& receipt) {
    if (receipt) return apply(later, done);
    const Error& refusal = receipt.error();
    if (!is_due_to_deletion(refusal)) return done(tl::unexpected(file.locate(refusal)));
    // Only a running server can complete the deletion, so the start must not fail for it.
    write_log(service::Severity::Warning,
              "not applied at this start: " + to_string(file.locate(refusal)));
    manifests::File rest = file;
    rest.entries.erase(rest.entries.begin() + *refusal.operation);
    apply_file(rest, later, done);
  };
  session_.submit({file.operations()}, 0, go_on);
}

}  // namespace sluice
