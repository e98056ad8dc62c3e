#include "storage/codec/json/usage_format.h"

#include <fmt/core.h>

#include "engine/model/syntax.h"

namespace sluice::codec {
namespace {

Json real_number(double value) { return Json::number(fmt::format("{}", value)); }

Json in_seconds(Duration duration) {
  return real_number(std::chrono::duration<double>(duration).count());
}

Json usage_total_json(const UsageTotal& total) {
  Json hours = Json::object();
  for (const ResourceHours& used : total.resources) {
    hours.edit_members().push_back({used.name, real_number(used.hours)});
  }
  Json json = total.ns.empty() ? Json::object({{"owner", Json::string(total.owner)}})
                               : Json::object({{"namespace", Json::string(total.ns)}});
  if (!total.queue.empty()) json.set("queue", Json::string(total.queue));
  return json.set("resourceHours", hours)
      .set("admissions", Json::number(std::to_string(total.admissions)))
      .set("waitMeanSeconds", in_seconds(total.wait_mean))
      .set("waitMaxSeconds", in_seconds(total.wait_max))
      .set("preemptions", Json::number(std::to_string(total.preemptions)));
}

}  // namespace

Result<Timestamp> parse_usage_time(std::string_view text, Timestamp now) {
  if (const auto time = parse_timestamp(text)) return *time;
  if (const auto date = parse_timestamp(std::string(text) + "T00:00:00Z")) return *date;
  if (const auto ago = parse_duration(text)) return now - *ago;
  return fail(Code::Malformed, quote(text) +
                                   " must be how long ago, such as 7d, a date such as 2026-01-31, "
                                   "or a time such as 2026-01-31T09:00:00Z");
}

Json to_json(const UsageReport& report) {
  Json totals = Json::array();
  for (const UsageTotal& total : report.totals) {
    totals.edit_items().push_back(usage_total_json(total));
  }
  return Json::object({{"since", Json::string(format_timestamp(report.since))},
                       {"until", Json::string(format_timestamp(report.until, 3))},
                       {"totals", totals}});
}

}  // namespace sluice::codec
