#include "tools/serve/preload.h"

#include <utility>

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
  session_.submit({files.front().operations()}, 0,
                  [this, files, done = std::move(done)](const Result<service::Receipt>& receipt) {
                    if (!receipt)
                      return done(tl::unexpected(files.front().locate(receipt.error())));
                    apply(files.subspan(1), done);
                  });
}

}  // namespace sluice
