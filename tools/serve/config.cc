#include "tools/serve/config.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "engine/model/syntax.h"
#include "engine/validation/validation.h"
#include "net/tls/files.h"
#include "storage/codec/description.h"
#include "storage/codec/json/objects.h"
#include "storage/codec/json/yaml.h"
#include "tools/command/help.h"
#include "tools/command/paths.h"

namespace sluice {
namespace {

using codec::Json;

constexpr std::string_view variable_prefix = "SLUICE_";

// Those that clients read, and those that `sluice run` and `work` give to a command.
constexpr std::array<std::string_view, 11> client_variables{
    "SERVER", "CA_FILE",   "TOKEN_FILE", "CERT_FILE", "KEY_FILE",   "ATTEMPT",
    "EPOCH",  "NAMESPACE", "UNIT",       "DEVICES",   "ARRAY_INDEX"};

// Kubernetes tells every pod of the Services in its namespace. One named sluice-metrics brings
// SLUICE_METRICS_SERVICE_HOST, SLUICE_METRICS_PORT, SLUICE_METRICS_PORT_7402_TCP and more.
bool describes_a_service(std::string_view variable) {
  return variable.ends_with("_SERVICE_HOST") || variable.ends_with("_PORT") ||
         variable.find("_PORT_") != std::string_view::npos;
}

char upper_case(char c) { return static_cast<char>(std::toupper(static_cast<unsigned char>(c))); }

std::string variable_of(const Option& option) {
  std::string name(variable_prefix);
  for (const char c : display_name(option).substr(2)) name += c == '-' ? '_' : upper_case(c);
  return name;
}

std::string key_of_option(const Option& option) {
  std::string_view words = display_name(option).substr(2);
  std::string key(take_until(words, '-'));
  while (!words.empty()) {
    const std::string_view word = take_until(words, '-');
    key += upper_case(word.front());
    key += word.substr(1);
  }
  return key;
}

std::string nearest_of(std::string_view word, const std::vector<std::string>& candidates) {
  return suggestion(word, {candidates.begin(), candidates.end()});
}

// Whether the member is for the option of its name rather than for the setting.
bool sets_option(const Json::Member& member) {
  if (member.name == "fairSharing") return !member.value.is_object() && !member.value.is_null();
  return codec::description_of<Settings>().find(member.name) == nullptr;
}

Result<> read_key(const Option& option, const Json::Member& member) {
  const bool is_list = member.value.is_array() && repeats(option);
  for (const Json& item : is_list ? member.value.items() : List<Json>{member.value}) {
    if (item.is_null()) return invalid(member.name.str(), "has no value");
    // A count may be spelt 0x10 or 1_000, and a name may look like a number.
    const Json value = option.value == "N" && item.is_number() ? item : item.quoted();
    if (value.is_array() || value.is_object()) {
      return invalid(member.name.str(), "must be one value, not " + describe(value));
    }
    const Result<> read = read_value(option, value.text());
    if (!read) return invalid(member.name.str(), read.error().message);
  }
  return {};
}

// Refuses a key that is close to one of the type's or to one of `known`, at any depth. The reader
// of the settings refuses the other unknown ones.
Result<> refuse_misspelt(const codec::Description& type, const Json& value, const std::string& path,
                         std::vector<std::string> known = {}) {
  if (type.notation == codec::Notation::Map) return {};
  if (type.shape == codec::Shape::List) {
    for (std::size_t i = 0; i < value.items().size(); ++i) {
      SLUICE_TRY(refuse_misspelt(*type.element, value.items()[i], fmt::format("{}[{}]", path, i)));
    }
    return {};
  }
  for (const codec::Property& property : type.properties) known.emplace_back(property.name);
  for (const Json::Member& member : value.members()) {
    const std::string inner = (path.empty() ? "" : path + ".") + member.name.str();
    if (const codec::Property* property = type.find(member.name)) {
      SLUICE_TRY(refuse_misspelt(property->type->unwrapped(), member.value, inner));
    } else if (const std::string hint = nearest_of(member.name, known); !hint.empty()) {
      return invalid(inner, "unknown key" + hint);
    }
  }
  return {};
}

// `document` is a Settings object or its spec, without the keys of options.
Result<Settings> valid_settings(const Json& document, const std::vector<std::string>& option_keys) {
  const codec::Description& type = codec::description_of<Settings>();
  const bool is_wrapped = document.find("spec") != nullptr;
  const Json& spec = is_wrapped ? document["spec"] : document;
  SLUICE_TRY(refuse_misspelt(type, document, "", option_keys));
  if (is_wrapped) SLUICE_TRY(refuse_misspelt(type, spec, "spec"));
  for (const Json::Member& member : document.members()) {
    const Text& key = member.name;
    if (key == "apiVersion" || key == "kind" || key == "metadata" || key == "spec") continue;
    if (type.find(key) == nullptr) {
      return invalid(key.str(), "unknown key; it is no setting and no flag of `sluice serve`");
    }
    if (is_wrapped) return invalid(key.str(), "belongs under spec");
  }
  // A bare key looks like "on" to its writer and is null, which means "off".
  for (const std::string name : {"fairSharing", "admissionFairSharing", "waitForPodsReady"}) {
    if (spec.find(name) == nullptr || !spec[name].is_null()) continue;
    return invalid("spec." + name, "has no value; write {} to turn it on, or remove it");
  }
  Result<Settings> settings = codec::read_settings(document);
  if (settings) SLUICE_TRY(validate_definition(*settings_definition(*settings)));
  return settings;
}

}  // namespace

OptionSources::OptionSources(std::span<const Option> options, std::vector<std::string> given)
    : options_(options), given_(std::move(given)) {}

bool OptionSources::is_given(const Option& option) const {
  return std::ranges::count(given_, display_name(option)) > 0;
}

Result<std::vector<std::string>> OptionSources::read_environment(
    std::span<const std::string> environment) {
  std::vector<std::string> known(options_.size());
  std::ranges::transform(options_, known.begin(), variable_of);
  std::vector<std::string> unread;
  for (std::string_view value : environment) {
    const std::string_view name = take_until(value, '=');
    value = trim(value);  // A file of variables may have CRLF, and a Secret a final newline.
    if (!name.starts_with(variable_prefix) || value.empty()) continue;
    if (const auto found = std::ranges::find(known, name); found != known.end()) {
      const Option& option = options_[found - known.begin()];
      if (is_given(option)) continue;
      const Result<> read = read_value(option, value);
      if (!read) return usage_error(fmt::format("{}: {}", name, read.error().message));
      given_.emplace_back(display_name(option));
    } else if (!describes_a_service(name) &&
               std::ranges::count(client_variables, name.substr(variable_prefix.size())) == 0) {
      const std::string hint = nearest_of(name, known);
      if (!hint.empty())
        return usage_error(fmt::format("unknown variable {}{}", quote(name), hint));
      unread.emplace_back(name);
    }
  }
  return unread;
}

Result<Settings> OptionSources::read_config(const std::string& path) {
  const Result<tls::File> file = tls::read_file(path);
  SLUICE_TRY(file);
  const Result<std::vector<codec::Document>> documents = codec::parse_yaml(file->text);
  if (!documents) return fail(Code::Malformed, path + ": " + documents.error().message);
  config_is_empty_ = documents->empty();
  if (config_is_empty_) return Settings{};
  const auto refuse = [&](int line, const std::string& message) {
    return fail(Code::Invalid, fmt::format("{}: line {}: {}", path, line, message));
  };
  if (documents->size() > 1) {
    return refuse((*documents)[1].lines.line_of(), "a config file has one document, not several");
  }

  const codec::Document& document = documents->front();
  std::vector<std::string> keys(options_.size());
  std::ranges::transform(options_, keys.begin(), key_of_option);
  const auto read_keys = [&]() -> Result<Settings> {
    Json rest = document.value;
    for (const Json::Member& member : document.value.members()) {
      const auto found = std::ranges::find(keys, member.name.view());
      if (found == keys.end() || !sets_option(member)) continue;
      if (*found == "config") return invalid(*found, "a config file cannot name another");
      const Option& option = options_[found - keys.begin()];
      if (!is_given(option)) SLUICE_TRY(read_key(option, member));
      rest.take(member.name);
    }
    return valid_settings(rest, keys);
  };
  Result<Settings> settings = read_keys();
  if (settings) return settings;
  std::string_view field = settings.error().field;
  if (document.value.find("spec") == nullptr) take_prefix(field, "spec.");
  return refuse(
      document.lines.line_of(field),
      fmt::format("{}{}{}", printable(field), field.empty() ? "" : ": ", settings.error().message));
}

std::vector<std::string> own_environment() {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return entries;
}

Box<Definition> settings_definition(const Settings& settings) {
  Object object = make_object({Kind::Settings, {}, settings_name});
  object.edit_spec<Box<Settings>>() = settings;
  return object.definition;
}

}  // namespace sluice
