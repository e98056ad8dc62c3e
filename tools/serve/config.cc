#include "tools/serve/config.h"

#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "engine/model/limits.h"
#include "engine/model/syntax.h"
#include "engine/model/validation.h"
#include "storage/codec/json/objects.h"
#include "storage/codec/json/yaml.h"

namespace sluice {
namespace {

Result<std::string> config_text(const std::string& path) {
  const auto unreadable = [&] {
    return fail(Code::Io, fmt::format("cannot read {}: {}", path, std::strerror(errno)));
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"),
                                                             std::fclose);
  if (!file) return unreadable();
  std::string text(limits::object_bytes_max + 1, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (std::ferror(file.get()) != 0) return unreadable();
  if (text.size() > limits::object_bytes_max) {
    return fail(Code::TooLarge, fmt::format("{}: a config file may have at most {} KiB", path,
                                            limits::object_bytes_max / limits::kib));
  }
  return text;
}

Result<Settings> valid_settings(const codec::Json& document) {
  // A bare key looks like "on" to its writer and is null, which means "off".
  const codec::Json& spec = document.find("spec") != nullptr ? document["spec"] : document;
  for (const std::string name : {"fairSharing", "admissionFairSharing", "waitForPodsReady"}) {
    if (spec.find(name) == nullptr || !spec[name].is_null()) continue;
    return invalid("spec." + name, "has no value; write {} to turn it on, or remove it");
  }
  Result<Settings> settings = codec::read_settings(document);
  if (settings) SLUICE_TRY(validate_definition(*settings_definition(*settings)));
  return settings;
}

}  // namespace

Result<Settings> read_config(const std::string& path) {
  const Result<std::string> text = config_text(path);
  SLUICE_TRY(text);
  const Result<std::vector<codec::Document>> documents = codec::parse_yaml(*text);
  if (!documents) return fail(Code::Malformed, path + ": " + documents.error().message);
  if (documents->empty()) return Settings{};
  const auto refuse = [&](int line, const std::string& message) {
    return fail(Code::Invalid, fmt::format("{}: line {}: {}", path, line, message));
  };
  if (documents->size() > 1) {
    return refuse((*documents)[1].lines.line_of(), "a config file has one document, not several");
  }

  const codec::Document& document = documents->front();
  Result<Settings> settings = valid_settings(document.value);
  if (settings) return settings;
  std::string_view field = settings.error().field;
  if (document.value.find("spec") == nullptr) take_prefix(field, "spec.");
  return refuse(document.lines.line_of(field),
                fmt::format("{}{}{}", field, field.empty() ? "" : ": ", settings.error().message));
}

Box<Definition> settings_definition(const Settings& settings) {
  Object object = make_object({Kind::Settings, {}, settings_name});
  object.edit_spec<Box<Settings>>() = settings;
  return object.definition;
}

}  // namespace sluice
