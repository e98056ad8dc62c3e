#include "tools/command/command.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "engine/model/quantity.h"
#include "engine/model/syntax.h"
#include "tools/command/output.h"

namespace sluice {
namespace {

// No object has such a field.
constexpr std::string_view usage_field = "(usage)";

template <class Number>
Reader number_reader(Number& target, std::int64_t least, std::int64_t most) {
  return [&target, least, most](std::string_view text) -> Result<> {
    const std::optional<std::int64_t> value = parse_integer(text);
    if (!value || *value < least || *value > most) {
      const bool open = most == std::numeric_limits<std::int64_t>::max();
      return usage_error(fmt::format("{} must be a whole number from {} {}", quote(text), least,
                                     open ? "up" : fmt::format("to {}", most)));
    }
    target = static_cast<Number>(*value);
    return {};
  };
}

// Insertions, deletions, replacements and swaps of neighbours each count as one.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    const std::vector<std::size_t> two_above = std::exchange(above, row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] =
          std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

tl::unexpected<Error> usage_error(std::string message) {
  return invalid(std::string(usage_field), std::move(message));
}

bool is_usage_error(const Error& error) { return error.field == usage_field; }

Reader into(bool& flag) {
  return [&flag](std::string_view word) {
    return choose(word, {"true", "false", "yes", "no", "on", "off", "1", "0"})
        .map([&](std::size_t at) { flag = at % 2 == 0; });
  };
}

Reader into(std::string& text) {
  return [&text](std::string_view value) -> Result<> {
    text = value;
    return {};
  };
}

Reader into(Text& text) {
  return [&text](std::string_view value) -> Result<> {
    text = value;
    return {};
  };
}

Reader into(std::vector<std::string>& texts) {
  return [&texts](std::string_view value) -> Result<> {
    texts.emplace_back(value);
    return {};
  };
}

Reader into(Duration& duration) {
  return [&duration](std::string_view text) -> Result<> {
    const std::optional<Duration> value = parse_duration(text);
    if (!value) return usage_error(quote(text) + " must be a duration such as 500ms, 30s or 1h30m");
    duration = *value;
    return {};
  };
}

Reader into(Revision& revision) {
  return number_reader(revision, 0, std::numeric_limits<std::int64_t>::max());
}

Reader into(std::int32_t& number, std::int32_t least, std::int32_t most) {
  return number_reader(number, least, most);
}

Reader into(std::int64_t& number, std::int64_t least, std::int64_t most) {
  return number_reader(number, least, most);
}

Reader into(std::size_t& number, std::size_t least, std::size_t most) {
  return number_reader(number, static_cast<std::int64_t>(least), saturate(most));
}

Reader into_bytes(std::size_t& bytes) {
  return [&bytes](std::string_view text) -> Result<> {
    const std::optional<Decimal> value =
        parse_decimal(text.substr(0, text.size() - (text.ends_with('B') ? 1 : 0)));
    if (!value || value->nanos < 0) {
      return usage_error(quote(text) + " must be a size such as 512Mi or 2Gi");
    }
    bytes = to_amount("memory", *value);
    return {};
  };
}

Result<std::size_t> choose(std::string_view word, const std::vector<std::string_view>& choices) {
  const auto found = std::ranges::find(choices, lower_case(word), lower_case);
  if (found != choices.end()) return found - choices.begin();
  return usage_error(fmt::format("{} must be one of: {}", quote(word),
                                 join({choices.begin(), choices.end()}, ", ")));
}

std::string suggestion(std::string_view word, const std::vector<std::string_view>& candidates) {
  std::string hint;
  std::size_t nearest = word.size() > 5 ? 3 : 2;
  for (const std::string_view candidate : candidates) {
    const bool begins = word.size() > 3 && candidate.starts_with(word);
    const std::size_t distance =
        begins ? 1 : edit_distance(lower_case(word), lower_case(candidate));
    if (distance >= nearest) continue;
    nearest = distance;
    hint = fmt::format(" (did you mean \"{}\"?)", candidate);
  }
  return hint;
}

}  // namespace sluice
