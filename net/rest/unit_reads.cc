#include "net/rest/unit_reads.h"

#include <fmt/core.h>

#include "engine/admission/device_variables.h"
#include "engine/books/unit_state.h"
#include "engine/model/syntax.h"
#include "net/rest/parameters.h"

namespace sluice::rest {
namespace {

UnitView whole_view_of(const Object& unit) {
  const auto& spec = unit.spec_as<UnitSpec>();
  const UnitProgress& progress = progress_of(unit.status_as<UnitStatus>());
  UnitView view = brief_view_of(unit);
  view.payload = spec.payload;
  view.result = progress.result;
  view.errors = progress.errors;
  if (spec.start) view.after = spec.start->after;
  for (const std::size_t place : awaited_places(progress.awaited)) {
    view.awaited.push_back(view.after[place]);
  }
  return view;
}

Result<Filter> unit_filter_of(const Call& call) {
  const kube::Request& request = call.request;
  const Result<LabelSelector> labels = parse_label_selector(request.parameter("labelSelector"));
  SLUICE_TRY(labels);
  Filter filter{Kind::Unit, call.path[1], request.parameter("queue"), *labels};
  if (const std::string_view phase = request.parameter("phase"); !phase.empty()) {
    SLUICE_TRY(phase_named("phase", phase));
    filter.fields.push_back({Field::Phase, phase});
  }
  const Result<Text> end = outcome_parameter(request);
  SLUICE_TRY(end);
  if (!end->empty()) filter.fields.push_back({Field::Outcome, *end});
  return filter;
}

class ChangeStream final : public kube::Job, public service::WatchSink {
 public:
  explicit ChangeStream(http::Responder& responder) : responder_(responder) {}

  Result<> start(service::Session& session, api::Watch request) {
    auto opened = session.watch(std::move(request), *this);
    SLUICE_TRY(opened);
    watch_ = std::move(*opened);
    responder_.begin("application/x-ndjson", http::Responder::Length::Endless);
    return {};
  }

  void on_writable() override {
    if (watch_) watch_->resume();
  }

 private:
  static std::string_view type_of(api::Sight sight) {
    if (sight == api::Sight::Created) return "created";
    if (sight == api::Sight::Deleted) return "deleted";
    return sight == api::Sight::Left ? "left" : "updated";
  }

  void on_start(Revision revision) override { on_bookmark(revision); }
  void on_bookmark(Revision revision) override {
    responder_.send(json_text_of(ChangeLine{revision}) + '\n');
  }

  void on_events(std::span<const service::Event> events) override {
    std::string lines;
    for (const service::Event& event : events) {
      const Change& change = *event.change;
      lines += json_text_of(ChangeLine{change.revision(), type_of(event.sight),
                                       to_string(change.cause), brief_view_of(*change.object)});
      lines += '\n';
    }
    responder_.send(lines);
  }

  void on_end(const Error& why) override {
    responder_.send(plain_failure(why).body + '\n');
    watch_.reset();
    responder_.end();
  }

  bool shows_every_definition() const override { return false; }
  bool full() const override { return responder_.congested(); }

  http::Responder& responder_;
  std::unique_ptr<service::Watch> watch_;
};

}  // namespace

UnitView brief_view_of(const Object& unit) {
  const auto& spec = unit.spec_as<UnitSpec>();
  const auto& status = unit.status_as<UnitStatus>();
  const Condition* why = explaining_condition(spec, status);
  const auto grants = is_reserved(unit) ? status.admission->devices : List<DeviceGrant>();
  return {.name = unit.key().name,
          .uid = unit.metadata().uid,
          .revision = unit.revision,
          .queue = spec.queue_name,
          .owner = unit.metadata().owner,
          .labels = unit.metadata().labels,
          .priority = spec.priority.value_or(0),
          .phase = to_string(phase_of(unit)),
          .outcome = outcome_of(status),
          .reason = why != nullptr ? why->reason : Text(),
          .message = why != nullptr ? why->message : Text(),
          .epoch = status.epoch,
          .holder = status.claim ? status.claim->holder : Text(),
          .failed_attempts = progress_of(status).failed_attempts,
          .devices = device_names(grants),
          .environment = device_variables(grants)};
}

Result<> get_unit(const Call& call) {
  const api::Get get{call.key(Kind::Unit)};
  const auto answer = [&responder = call.responder](const Result<ObjectPtr>& unit) {
    responder.respond(unit ? http::Response{.body = json_text_of(whole_view_of(**unit))}
                           : plain_failure(unit.error()));
  };
  const std::string_view wait = call.request.parameter("wait");
  const std::string_view goal = call.request.parameter("for");
  const Result<Phase> phase = goal.empty() ? Phase::Finished : phase_named("for", goal);
  SLUICE_TRY(phase);
  if (wait.empty()) {
    call.session.call(get, answer);
    return {};
  }
  const std::optional<Duration> timeout = parse_duration(wait);
  if (!timeout) return bad_parameter("wait", wait, "a duration such as 30s");
  call.session.wait({get.key, *phase, timeout}, [&session = call.session, get,
                                                 answer](const Result<ObjectPtr>& unit) {
    const bool is_unmet =
        !unit && (unit.error().code == Code::Timeout || unit.error().code == Code::Conflict);
    is_unmet ? session.call(get, answer) : answer(unit);
  });
  return {};
}

Result<> get_result(const Call& call) {
  const auto result_of = [](const ObjectPtr& unit) -> Result<http::Response> {
    const auto& status = unit->status_as<UnitStatus>();
    if (outcome_of(status) != outcome::succeeded) {
      return fail(Code::Conflict, to_string(unit->key()) + " has not succeeded");
    }
    // The bytes are a worker's, so no browser may take them for a page of this site.
    return http::Response{200, progress_of(status).result.str(), "application/octet-stream",
                          "X-Content-Type-Options: nosniff\r\n"};
  };
  call.session.call(api::Get{call.key(Kind::Unit)},
                    [&responder = call.responder, result_of](const Result<ObjectPtr>& unit) {
                      const Result<http::Response> response = unit.and_then(result_of);
                      responder.respond(response ? *response : plain_failure(response.error()));
                    });
  return {};
}

Result<> list_units(const Call& call) {
  const Result<Filter> filter = unit_filter_of(call);
  SLUICE_TRY(filter);
  const Result<std::size_t> limit = call.request.count("limit");
  SLUICE_TRY(limit);
  api::ListPage request{
      .filter = *filter,
      .limit = static_cast<std::uint32_t>(std::min(*limit, limits::page_objects_max))};
  if (std::string_view token = call.request.parameter("continue"); !token.empty()) {
    const Result<Revision> revision = kube::parse_revision("continue", take_until(token, ':'));
    if (!revision) return fail(Code::Malformed, "continue must be a token from an earlier page");
    request.as_of = *revision;
    request.from = Key{Kind::Unit, filter->ns, token};
  }
  call.session.call(
      std::move(request), [&responder = call.responder](const Result<api::Page>& page) {
        if (!page) return responder.respond(plain_failure(page.error()));
        UnitList list{page->revision};
        for (const ObjectPtr& unit : page->objects) list.units.push_back(brief_view_of(*unit));
        if (page->next && page->next->kind == Kind::Unit) {
          list.next = fmt::format("{}:{}", number(page->revision), page->next->name.view());
        }
        responder.respond({.body = json_text_of(list)});
      });
  return {};
}

Result<> stream_changes(const Call& call) {
  const Result<Filter> filter = unit_filter_of(call);
  SLUICE_TRY(filter);
  api::Watch request{*filter};
  if (const std::string_view text = call.request.parameter("after"); !text.empty()) {
    const Result<Revision> after = kube::parse_revision("after", text);
    SLUICE_TRY(after);
    request.after = *after;
  }
  auto stream = std::make_unique<ChangeStream>(call.responder);
  SLUICE_TRY(stream->start(call.session, std::move(request)));
  call.job = std::move(stream);
  return {};
}

}  // namespace sluice::rest
