#include "net/web/page.h"

#include <algorithm>

#include "net/kube/status.h"
#include "net/service/stats/trend.h"
#include "storage/codec/json/value.h"

namespace sluice::web {
namespace {

using codec::Json;

struct PageFile {
  std::string_view name;
  std::string_view text;
};

constexpr PageFile page_files[] = {
#include "net/web/page_files.inc"
};

// A second guard against users' text becoming markup, and against any use of the network.
constexpr std::string_view page_headers =
    "Content-Security-Policy: default-src 'self'; img-src data:; form-action 'none'; "
    "frame-ancestors 'none'\r\n"
    "X-Content-Type-Options: nosniff\r\n"
    "Cache-Control: no-cache\r\n";

// Empty if the request is not for the page.
std::string_view page_part(const kube::Request& request) {
  const std::vector<std::string>& path = request.target.path;
  if (!http::is_read(request.message.method) || path.empty() || path.size() > 2 ||
      path[0] != "ui") {
    return {};
  }
  return path.size() == 1 || path[1].empty() ? std::string_view("index.html") : path[1];
}

std::string_view media_type_of(std::string_view file) {
  if (file.ends_with(".js")) return "text/javascript; charset=utf-8";
  return file.ends_with(".css") ? "text/css; charset=utf-8" : "text/html; charset=utf-8";
}

Json in_milliseconds(Timestamp time) {
  return Json::integer(time.time_since_epoch() / std::chrono::milliseconds(1));
}

template <class Item, class Show>
Json array_of(const std::vector<Item>& items, Show show) {
  List<Json> shown;
  for (const Item& item : items) shown.push_back(show(item));
  return Json::array(std::move(shown));
}

Json show_quota(const QuotaUse& quota) {
  const auto amount = [&](Amount value) {
    return Json::object({{"value", Json::integer(value)},
                         {"text", Json::string(format_amount(quota.resource, value))}});
  };
  return Json::object({{"resource", Json::string(quota.resource)},
                       {"flavor", Json::string(quota.flavor)},
                       {"nominal", amount(quota.nominal)},
                       {"used", amount(quota.used)},
                       {"borrowed", amount(quota.borrowed)},
                       {"lent", amount(quota.lent)},
                       {"free", amount(quota.free)}});
}

Json show_node(const NodeOverview& node) {
  return Json::object({{"name", Json::string(node.name)},
                       {"parent", Json::string(node.parent)},
                       {"isCohort", Json::boolean(node.is_cohort)},
                       {"waiting", Json::integer(node.waiting)},
                       {"running", Json::integer(node.running)},
                       {"quotas", array_of(node.quotas, show_quota)}});
}

Json show_waiting_unit(const ObjectPtr& unit) {
  const auto& spec = unit->spec_as<UnitSpec>();
  const Condition* why = explaining_condition(spec, unit->status_as<UnitStatus>());
  return Json::object({{"namespace", Json::string(unit->key().ns)},
                       {"name", Json::string(unit->key().name)},
                       {"queue", Json::string(spec.queue_name)},
                       {"priority", Json::integer(spec.priority.value_or(0))},
                       {"reason", Json::string(why != nullptr ? why->reason : Text())},
                       {"message", Json::string(why != nullptr ? why->message : Text())},
                       {"since", in_milliseconds(unit->metadata().creation_time)}});
}

Json show_sample(const service::Sample& sample) {
  return Json::object(
      {{"time", in_milliseconds(std::chrono::floor<std::chrono::seconds>(sample.time))},
       {"backlog", Json::integer(sample.backlog)},
       {"admissions", Json::integer(sample.admissions)}});
}

Json show_dashboard(const service::Dashboard& dashboard) {
  const Overview& overview = dashboard.overview;
  return Json::object(
      {{"now", in_milliseconds(dashboard.time)},
       {"nodes", array_of(overview.nodes, show_node)},
       {"queuesLeftOut", Json::integer(static_cast<std::int64_t>(overview.queues_left_out))},
       {"backlog", Json::integer(overview.backlog)},
       {"waitingCount", Json::integer(overview.waiting_count)},
       {"waiting", array_of(overview.waiting, show_waiting_unit)},
       {"sampleSeconds", Json::integer(service::Trend::period.count())},
       {"samples", array_of(dashboard.samples, show_sample)}});
}

}  // namespace

std::optional<http::Response> find_page_file(const kube::Request& request) {
  const auto* file = std::ranges::find(page_files, page_part(request), &PageFile::name);
  if (file == std::end(page_files)) return std::nullopt;
  return http::Response{.body = std::string(file->text),
                        .content_type = media_type_of(file->name),
                        .headers = std::string(page_headers)};
}

bool is_page_overview(const kube::Request& request) { return page_part(request) == "overview"; }

void serve_page_overview(service::Session& session, http::Responder& responder,
                         const kube::Request& request) {
  session.dashboard(request.parameter("queue"), [&](const Result<service::Dashboard>& dashboard) {
    if (!dashboard) return responder.respond(kube::failure(dashboard.error()));
    responder.respond({.body = to_string(show_dashboard(*dashboard))});
  });
}

}  // namespace sluice::web
