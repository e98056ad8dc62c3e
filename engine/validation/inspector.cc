#include "engine/validation/inspector.h"

#include <fmt/core.h>

#include <algorithm>

namespace sluice::validation {

void Inspector::refuse(std::string_view message) const {
  if (!failed()) *fault_ = invalid(path(), std::string(message)).value();
}

void Inspector::text(std::string_view value, std::size_t bytes_max) const {
  if (value.size() > bytes_max) {
    refuse(fmt::format("must be at most {} bytes, not {}", bytes_max, value.size()));
  }
  require(is_utf8(value), "must be valid UTF-8");
}

void Inspector::required_text(std::string_view value, std::size_t bytes_max) const {
  require(!value.empty(), "is required");
  text(value, bytes_max);
}

void Inspector::shaped(std::string_view value, const Syntax& shape) const {
  if (shape.allows(value)) return;
  refuse(
      fmt::format("{} must be {}", value.empty() ? "is required, and" : quote(value), shape.rule));
}

void Inspector::shaped_if_set(std::string_view value, const Syntax& shape) const {
  if (!value.empty()) shaped(value, shape);
}

void Inspector::at_least(std::optional<std::int64_t> value, std::int64_t least) const {
  if (value && *value < least) refuse(fmt::format("must be {} or more", least));
}

void Inspector::time(std::optional<Timestamp> value) const {
  require(!value || fits_rfc3339(*value), "must be in the years 0 to 9999");
}

void Inspector::duration(std::optional<Duration> value) const {
  require(!value || (*value >= Duration::zero() && *value <= duration_max),
          "must be from 0s to 100 years");
}

void Inspector::positive_duration(Duration value) const {
  require(value > Duration::zero() && value <= duration_max,
          "must be more than 0s and at most 100 years");
}

void Inspector::quantity(const Quantity& value) const {
  signed_quantity(value);
  require(value.value().nanos >= 0, "must be 0 or more");
}

void Inspector::signed_quantity(const Quantity& value) const {
  if (parse_decimal(value.text)) return;
  refuse(quote(value.text) + " must be a quantity such as 2, 500m, 32Gi or 1e3");
}

void Inspector::count(std::size_t entries, std::size_t least, std::size_t most) const {
  if (entries >= least && entries <= most) return;
  refuse(fmt::format("must have {} {} entries, not {}",
                     least == 0 ? "at most" : fmt::format("{} to", least), most, entries));
}

std::string Inspector::path() const {
  std::string path;
  for (const Inspector* at = this; at->step_ != Step::Root; at = at->parent_) {
    if (at->step_ == Step::Item) {
      path.insert(0, fmt::format("[{}]", at->index_));
    } else if (at->step_ == Step::MapKey) {
      path.insert(0, fmt::format("[{}]", printable(at->name_)));
    } else {
      path.insert(0, fmt::format("{}{}", at->parent_->step_ == Step::Root ? "" : ".", at->name_));
    }
  }
  return path;
}

void Inspector::key(const Text& name, const Text* previous, const Syntax& shape) const {
  if (!shape.allows(name)) {
    refuse(fmt::format("the key {} must be {}", quote(name), shape.rule));
  } else if (previous != nullptr && *previous >= name) {
    refuse(
        fmt::format("the key {} is out of place: keys must be distinct and sorted", quote(name)));
  }
}

void Inspector::refuse_repeat(Names& names, const char* member) const {
  std::ranges::sort(names);
  const auto first = std::ranges::adjacent_find(names, {}, &Names::value_type::first);
  if (first == names.end()) return;
  const Inspector repeat = item(std::next(first)->second);
  (member == nullptr ? repeat : repeat[member])
      .refuse(quote(first->first) + " must appear only once");
}

}  // namespace sluice::validation
