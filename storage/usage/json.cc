#include "storage/usage/json.h"

#include <fmt/core.h>

#include "engine/model/quantity.h"
#include "engine/model/syntax.h"

namespace sluice::storage {
namespace {

using codec::Json;

// As a string, since readers of JSON round numbers this large.
Json sum_json(WrappingSum sum) { return Json::string(fmt::format("{}", static_cast<Int128>(sum))); }

Result<WrappingSum> read_sum(const Json& parent, std::string_view member) {
  constexpr std::size_t digits_max = 38;
  std::string_view text = parent[member].text();
  const bool negative = take_prefix(text, "-");
  const std::string_view digits = take_digits(text);
  if (digits.empty() || digits.size() > digits_max || !text.empty()) {
    return invalid(fmt::format("usage.{}", member), "must be a whole number");
  }
  WrappingSum sum = 0;
  for (const char digit : digits) sum = sum * 10 + (digit - '0');
  return negative ? -sum : sum;
}

Result<std::int64_t> read_count(const Json& parent, std::string_view member) {
  const std::optional<std::int64_t> count = parse_integer(parent[member].text());
  if (count && *count >= 0) return *count;
  return invalid(fmt::format("usage.{}", member), "must be a whole number, and not negative");
}

Result<> require_syntax(std::string_view field, std::string_view text, const Syntax& syntax) {
  if (syntax.allows(text)) return {};
  return invalid(fmt::format("usage.{}", field),
                 fmt::format("{} must be {}", quote(text), syntax.rule));
}

Result<UsageKey> read_hour_key(const Json& json) {
  const std::optional<Timestamp> hour = parse_timestamp(json["hour"].text());
  if (!hour || hour->time_since_epoch() % usage_period != Duration::zero()) {
    return invalid("usage.hour", "must be an RFC 3339 time that is a full hour in UTC");
  }
  UsageKey key{*hour, json["namespace"].text(), json["queue"].text(), json["owner"].text()};
  SLUICE_TRY(require_syntax("namespace", key.ns, syntax::dns_label));
  if (!key.queue.empty()) SLUICE_TRY(require_syntax("queue", key.queue, syntax::subdomain));
  return key;
}

Result<UsageRow> read_hour_row(const Json& json) {
  const auto admissions = read_count(json, "admissions");
  SLUICE_TRY(admissions);
  const auto preemptions = read_count(json, "preemptions");
  SLUICE_TRY(preemptions);
  const auto waited = read_sum(json, "waited");
  SLUICE_TRY(waited);
  const auto wait_max = read_count(json, "waitMax");
  SLUICE_TRY(wait_max);
  UsageRow row{static_cast<std::uint64_t>(*admissions), static_cast<std::uint64_t>(*preemptions),
               *waited, Duration(*wait_max)};
  if (row.waited > WrappingSum{row.admissions} * *wait_max) {
    return invalid("usage.waited", "must be from 0 to admissions times waitMax");
  }

  if (!json["resources"].is_object()) return invalid("usage.resources", "must be an object");
  for (const auto& [name, resource] : json["resources"].members()) {
    SLUICE_TRY(require_syntax("resources", name, syntax::qualified_name));
    const auto change = read_sum(resource, "change");
    SLUICE_TRY(change);
    const auto held = read_sum(resource, "held");
    SLUICE_TRY(held);
    row.add(ResourceCharge{name, *change, *held});
  }
  return row;
}

}  // namespace

Json usage_row_to_json(const UsageKey& key, const UsageRow& row) {
  Json resources = Json::object();
  for (const ResourceCharge& resource : row.resources) {
    resources.edit_members().push_back(
        {resource.name,
         Json::object({{"change", sum_json(resource.change)}, {"held", sum_json(resource.held)}})});
  }
  Json json = Json::object({{"hour", Json::string(format_timestamp(key.hour))},
                            {"namespace", Json::string(key.ns)},
                            {"queue", Json::string(key.queue)},
                            {"admissions", Json::number(std::to_string(row.admissions))},
                            {"preemptions", Json::number(std::to_string(row.preemptions))},
                            {"waited", sum_json(row.waited)},
                            {"waitMax", sum_json(row.wait_max.count())},
                            {"resources", resources}});
  if (!key.owner.empty()) json.set("owner", Json::string(key.owner));
  return json;
}

Result<> read_usage_json(const Json& json, UsageRows& usage) {
  const auto key = read_hour_key(json);
  SLUICE_TRY(key);
  const auto row = read_hour_row(json);
  SLUICE_TRY(row);
  if (usage.emplace(*key, *row).second) return {};
  return invalid("usage.hour", "is there twice for this queue");
}

}  // namespace sluice::storage
