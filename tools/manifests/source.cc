#include "tools/manifests/source.h"

#include <fmt/core.h>

#include <limits>

#include "engine/model/syntax.h"

namespace sluice::manifests {

Error located(std::string_view file, const codec::SourceLines& lines, Error error) {
  error.message =
      fmt::format("{}:{}: {}", printable(file), lines.line_of(error.field), to_string(error));
  error.field.clear();
  return error;
}

Error Source::locate(Error error) const { return located(file->name, lines, std::move(error)); }

void Source::warn(std::string field, std::string_view message) const {
  file->warnings.push_back(
      locate({.message = std::string(message), .field = std::move(field)}).message);
}

void Source::warn_of_ending(std::string_view ending) const {
  const Text name = document["metadata"]["name"].quoted().text();
  warn({}, fmt::format("{} {} has ended, as {} shows, so it is left out; --rerun would queue it",
                       printable(document["kind"].text()), quote(name), printable(ending)));
}

bool is_among_words(std::string_view word, std::string_view words) {
  while (!words.empty()) {
    if (take_until(words, ' ') == word) return true;
  }
  return false;
}

std::string_view api_group_of(const codec::Json& document) {
  const std::string_view version = document["apiVersion"].text();
  const std::size_t slash = version.find('/');
  return version.substr(0, slash == std::string_view::npos ? 0 : slash);
}

Text true_condition_among(const codec::Json& status, std::string_view types) {
  for (const codec::Json& condition : status["conditions"].items()) {
    const Text& type = condition["type"].text();
    if (is_among_words(type, types) && is_among_words(condition["status"].text(), "True true")) {
      return "the condition " + type.str();
    }
  }
  return {};
}

const codec::Json& Cursor::member(std::string_view name) const {
  if (*this && !value_->is_object()) {
    refuse(fmt::format("must be an object, not {}", describe(*value_)));
  }
  return (*value_)[name];
}

Cursor Cursor::operator[](std::string_view name) const {
  return {*source_, member(name),
          fmt::format("{}{}{}", path_, path_.empty() ? "" : ".", printable(name))};
}

Cursor Cursor::entry(std::string_view key) const {
  return {*source_, member(key), fmt::format("{}[{}]", path_, printable(key))};
}

std::vector<Cursor> Cursor::items() const {
  if (*this && !value_->is_array()) {
    refuse(fmt::format("must be a list, not {}", describe(*value_)));
  }
  std::vector<Cursor> items;
  for (const codec::Json& item : value_->items()) {
    items.push_back({*source_, item, fmt::format("{}[{}]", path_, items.size())});
  }
  return items;
}

Text Cursor::text() const {
  const codec::Json quoted = value_->quoted();
  if (*this && !quoted.is_string()) refuse(fmt::format("must be text, not {}", describe(quoted)));
  return quoted.text();
}

bool Cursor::is_true() const { return is_among_words(text(), "true True TRUE yes Yes on On"); }

std::optional<std::int32_t> Cursor::integer() const {
  if (!*this) return std::nullopt;
  const auto number = value_->is_string() ? parse_integer(value_->text()) : value_->to_integer();
  using Narrow = std::numeric_limits<std::int32_t>;
  if (number && *number >= Narrow::min() && *number <= Narrow::max()) return *number;
  refuse(fmt::format("must be a whole number of 32 bits, not {}", describe(*value_)));
  return std::nullopt;
}

std::optional<std::int32_t> Cursor::count() const {
  const std::optional<std::int32_t> number = integer();
  if (number.value_or(0) >= 0) return number;
  refuse("must be 0 or more");
  return std::nullopt;
}

void Cursor::refuse(std::string message) const {
  if (!source_->fault) source_->fault = invalid(path_, std::move(message)).value();
}

void Cursor::warn(std::string_view message) const { source_->warn(path_, message); }

void Cursor::warn_if_set() const {
  if (*this) warn("has no equivalent in sluice and is ignored");
}

void allow_only(const Cursor& object, std::string_view fields) {
  for (const codec::Json::Member& member : object.json().members()) {
    if (!is_among_words(member.name, fields)) {
      object[member.name].refuse(fmt::format("unknown field; there are: {}", fields));
    }
  }
}

}  // namespace sluice::manifests
