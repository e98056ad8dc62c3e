#include "net/rest/unit_search.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/admission/device_variables.h"
#include "engine/books/unit_state.h"
#include "engine/model/annotations.h"
#include "engine/model/syntax.h"
#include "engine/model/unit_search.h"
#include "engine/quota/requests.h"
#include "net/rest/parameters.h"

namespace sluice::rest {
namespace {

constexpr std::size_t search_limit_default = 50;
constexpr std::size_t search_limit_max = 500;

// It ends at whichever comes first, which is also what start estimates go by.
std::optional<std::int64_t> run_time_seconds_of(const Object& unit) {
  Duration time = declared_time(unit);
  if (const Text* expected =
          find_label(unit.metadata().annotations, annotation::expected_duration)) {
    time = std::min(time, parse_duration(*expected).value_or(time));
  }
  if (time == no_declared_time) return std::nullopt;
  return std::chrono::ceil<std::chrono::seconds>(time).count();
}

void add_reservation(const Object& unit, const Admission& admission, UnitDetails& details) {
  details.cluster_queue = admission.cluster_queue;
  for (const PairAmount& part : charge_of(unit, admission)) {
    if (is_reserved(unit)) add_to(details.charged, part.pair.resource, part.amount);
    if (std::ranges::count(details.flavors, part.pair.flavor) == 0) {
      details.flavors.push_back(part.pair.flavor);
    }
  }
  details.devices = device_names(admission.devices);
}

UnitDetails brief_details_of(const Object& unit) {
  const UnitSpec& spec = spec_of(unit);
  const UnitStatus& status = status_of(unit);
  const Condition* why = explaining_condition(spec, status);
  const RequestTotals requests = total_requests(spec);
  UnitDetails details{.ns = unit.key().ns,
                      .name = unit.key().name,
                      .queue = spec.queue_name,
                      .owner = unit.metadata().owner,
                      .priority = priority_of(unit),
                      .phase = to_string(phase_of(unit)),
                      .outcome = outcome_of(status),
                      .reason = why != nullptr ? why->reason : Text(),
                      .message = why != nullptr ? why->message : Text(),
                      .requests = requests.charged,
                      .spot_requests = requests.spot,
                      .holder = status.claim ? status.claim->holder : Text(),
                      .is_unclaimed = is_claimable(unit),
                      .created = unit.metadata().creation_time,
                      .started = running_since(unit),
                      // By the conditions alone, since an undeletion is no end.
                      .finished = finished_at({.conditions = status.conditions}),
                      .run_time_seconds = run_time_seconds_of(unit),
                      .failed_attempts = progress_of(status).failed_attempts,
                      .max_attempts = spec.claim_policy ? spec.claim_policy->max_attempts : 0,
                      .exit_code = progress_of(status).exit_code};
  if (status.admission) add_reservation(unit, *status.admission, details);
  return details;
}

// The group, and then a priority and a position, or else a time, a namespace and a name.
std::string token_of(const SearchPlace& place) {
  if (place.group == SearchGroup::Finished) {
    return fmt::format("f:{}:{}:{}", place.finished.time_since_epoch().count(), place.unit.ns,
                       place.unit.name);
  }
  return fmt::format("{}:{}:{}", place.group == SearchGroup::Reserving ? 'r' : 'w', place.priority,
                     number(place.position));
}

std::optional<SearchPlace> place_in_token(std::string_view token) {
  if (token.empty()) return SearchPlace();
  const std::string_view group = take_until(token, ':');
  const std::optional<std::int64_t> first = parse_integer(take_until(token, ':'));
  if (!first) return std::nullopt;
  if (group == "f") {
    const std::string_view ns = take_until(token, ':');
    return SearchPlace{.group = SearchGroup::Finished,
                       .finished = Timestamp(Duration(*first)),
                       .unit = {Kind::Unit, ns, token}};
  }
  const std::optional<std::int64_t> position = parse_integer(token);
  if ((group != "r" && group != "w") || !std::in_range<std::int32_t>(*first) || !position) {
    return std::nullopt;
  }
  return SearchPlace{group == "r" ? SearchGroup::Reserving : SearchGroup::Waiting,
                     static_cast<std::int32_t>(*first), static_cast<Revision>(*position)};
}

Result<UnitSearch> search_in(const kube::Request& request) {
  const Result<Text> end = outcome_parameter(request);
  SLUICE_TRY(end);
  const Result<std::size_t> limit = request.count("limit");
  SLUICE_TRY(limit);
  const std::string_view token = request.parameter("continue");
  const std::optional<SearchPlace> after = place_in_token(token);
  if (!after) return bad_parameter("continue", token, "a token from an earlier page");
  UnitSearch search{
      .name_part = lower_case(trim(request.parameter("search"))),
      .local_queue = request.parameter("queue"),
      .cluster_queue = request.parameter("clusterQueue"),
      .owner = request.parameter("owner"),
      .outcome = *end,
      .after = *after,
      .limit = *limit == 0 ? search_limit_default : std::min(*limit, search_limit_max)};
  if (const std::string_view ns = request.parameter("namespace"); !ns.empty()) {
    search.namespaces.emplace_back(ns);
  }
  for (std::string_view rest = request.parameter("phases"); !rest.empty();) {
    const Result<Phase> phase = phase_named("each of phases", take_until(rest, ','));
    SLUICE_TRY(phase);
    if (std::ranges::count(search.phases, *phase) == 0) search.phases.push_back(*phase);
  }
  return search;
}

}  // namespace

Result<> search_units(const Call& call) {
  Result<UnitSearch> search = search_in(call.request);
  SLUICE_TRY(search);
  call.session.search(std::move(*search),
                      [&responder = call.responder](const Result<FoundUnits>& found) {
                        if (!found) return responder.respond(plain_failure(found.error()));
                        SearchResult result{.next = found->next ? token_of(*found->next) : ""};
                        for (const ObjectPtr& unit : found->units)
                          result.units.push_back(brief_details_of(*unit));
                        responder.respond({.body = json_text_of(result)});
                      });
  return {};
}

Result<> describe_unit(const Call& call) {
  call.session.call(api::Get{call.key(Kind::Unit)},
                    [&responder = call.responder](const Result<ObjectPtr>& found) {
                      if (!found) return responder.respond(plain_failure(found.error()));
                      const Object& unit = **found;
                      UnitDetails details = brief_details_of(unit);
                      details.labels = unit.metadata().labels;
                      details.errors = progress_of(status_of(unit)).errors;
                      details.checks = status_of(unit).admission_checks;
                      if (spec_of(unit).start) details.after = spec_of(unit).start->after;
                      responder.respond({.body = json_text_of(details)});
                    });
  return {};
}

}  // namespace sluice::rest
