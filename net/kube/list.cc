#include "net/kube/list.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "engine/model/syntax.h"
#include "net/kube/unit_events.h"
#include "net/kube/write.h"
#include "storage/codec/json/fields.h"

namespace sluice::kube {
namespace {

// `kubectl describe` shows this many of a unit's newest changes.
constexpr std::size_t described_changes_max = 200;
// Rendering this many takes a few milliseconds, for which other clients wait.
constexpr std::size_t turn_objects_max = 250;
constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

std::string continue_token(Revision revision, const Key& next) {
  return fmt::format("{}:{}:{}", number(revision), next.ns.view(), next.name.view());
}

Result<> continue_from(std::string_view token, api::ListPage& request) {
  const bool whole = std::ranges::count(token, ':') >= 2;
  const Result<Revision> revision = parse_revision("continue", take_until(token, ':'));
  if (!whole || !revision || *revision == Revision{}) {
    return fail(Code::Malformed, "continue must be a token from an earlier page");
  }
  const std::string_view ns = take_until(token, ':');
  request.as_of = *revision;
  request.from = Key{*request.filter.kind, ns, token};
  return {};
}

class ListStream : public Job {
 public:
  ListStream(Call call, api::ListPage request, std::size_t limit)
      : call_(std::move(call)), request_(std::move(request)), left_(limit) {
    call_.view.begin_list(unsent_);
  }

  void start() {
    const std::optional<Key> unit = involved_unit(request_.filter);
    if (!unit || request_.from) return fetch();
    call_.session.call(api::History{.key = *unit, .limit = described_changes_max},
                       [this](const Result<api::HistoryPage>& history) {
                         if (!history) return give_up(history.error());
                         add(transition_events(history->entries, request_.filter));
                         fetch();
                       });
  }

  void fetch() {
    request_.limit = static_cast<std::uint32_t>(std::min(left_, turn_objects_max));
    call_.session.call(
        request_,
        [this](Result<api::Page> page) {
          if (!page) return give_up(page.error());
          take(std::move(*page));
        },
        service::Counters::Stored);
  }

  void on_writable() override {
    if (std::exchange(blocked_, false)) fetch();
  }

 protected:
  virtual void take(api::Page page) {
    add(page.objects);
    left_ -= page.objects.size();
    if (!page.next || left_ == 0) return finish(page);
    request_.as_of = page.revision;
    request_.from = std::move(page.next);
    if (!std::exchange(begun_, true)) {
      call_.responder.begin("application/json", http::Responder::Length::Finite);
    }
    call_.responder.send(unsent_);
    unsent_.clear();
    blocked_ = call_.responder.congested();
    if (!blocked_) fetch();
  }

  void give_up(const Error& error) { begun_ ? call_.responder.abort() : call_.refuse(error); }

  const Call& call() const { return call_; }
  const Filter& filter() const { return request_.filter; }

 private:
  void add(const std::vector<ObjectPtr>& objects) {
    for (const ObjectPtr& object : objects) {
      if (std::exchange(has_items_, true)) unsent_ += ',';
      call_.view.write_item(unsent_, *object);
    }
  }

  void finish(const api::Page& last) {
    View::end_list(unsent_, last.revision,
                   last.next ? continue_token(last.revision, *last.next) : "");
    const http::Response rest{.body = std::move(unsent_)};
    if (!begun_) return call_.responder.respond(rest);
    call_.responder.send(rest.body);
    call_.responder.end();
  }

  Call call_;
  api::ListPage request_;
  std::size_t left_;
  std::string unsent_;
  bool has_items_ = false;
  bool begun_ = false;
  bool blocked_ = false;
};

class Deletion final : public ListStream {
 public:
  Deletion(const Call& call, const Filter& filter, const DeleteOptions& options)
      : ListStream(call, {.filter = filter}, unlimited), options_(options) {}

 private:
  // The page is of an earlier revision, so an object may have gone or changed since.
  void take(api::Page page) override {
    std::vector<service::Wanted> wanted;
    wanted.reserve(page.objects.size());
    const bool redefines = options_.collector_finalizer.has_value();
    for (const ObjectPtr& listed : page.objects) wanted.push_back({listed->key(), redefines});
    if (!call().session.has_at_hand(wanted)) {
      return call().session.when_at_hand(wanted, [this, page] { take(page); });
    }
    Transaction transaction{.dry_run = options_.dry_run};
    for (const ObjectPtr& listed : page.objects) {
      const Result<ObjectPtr> current = call().session.peek({listed->key()});
      if (!current) return give_up(current.error());
      if (*current && (*current)->metadata().uid == listed->metadata().uid &&
          matches(filter(), **current)) {
        add_deletion(transaction, listed->key(), current->get(), options_);
      }
    }
    auto go_on = [this, deleted = std::move(page)](const auto& done) {
      done ? ListStream::take(deleted) : give_up(done.error());
    };
    if (transaction.operations.empty()) return call().session.settle(go_on);
    call().session.submit(transaction, 0, go_on, service::Shown::Keys);
  }

  DeleteOptions options_;
};

void write_pending_item(std::string& out, const QueuePosition& position) {
  const Object& unit = *position.unit;
  const auto& spec = unit.spec_as<UnitSpec>();
  out += '{';
  codec::FieldWriter writer(out);
  writer.open_object("metadata");
  writer.write_member("name", unit.key().name);
  writer.write_member("namespace", unit.key().ns);
  writer.write_member("creationTimestamp", format_timestamp(unit.metadata().creation_time));
  if (!unit.metadata().owner_references.empty()) {
    const codec::Property& owners = *codec::description_of<Metadata>().find("ownerReferences");
    writer.write_name(owners.name);
    writer.write(*owners.type, owners.in(&unit.metadata()));
  }
  out += '}';
  writer.write_member("priority", spec.priority.value_or(0));
  writer.write_member("localQueueName", spec.queue_name);
  writer.write_member("positionInClusterQueue",
                      static_cast<std::int64_t>(position.in_cluster_queue));
  writer.write_member("positionInLocalQueue", static_cast<std::int64_t>(position.in_local_queue));
  out += '}';
}

std::string pending_summary(const Resource& queue, const std::vector<QueuePosition>& positions) {
  std::string out = "{";
  codec::FieldWriter writer(out);
  writer.write_member("kind", "PendingWorkloadsSummary");
  writer.write_member("apiVersion", visibility_version_of(queue));
  writer.open_object("metadata");
  out += '}';
  writer.open_array("items");
  for (const QueuePosition& position : positions) {
    if (&position != positions.data()) out += ',';
    write_pending_item(out, position);
  }
  out += "]}";
  return out;
}

}  // namespace

Result<std::unique_ptr<Job>> list(const Call& call, const Request& request) {
  const Result<Filter> filter = request.filter(call.route);
  SLUICE_TRY(filter);
  const Result<std::size_t> limit = request.count("limit");
  SLUICE_TRY(limit);
  const Result<Revision> revision = request.resource_version();
  SLUICE_TRY(revision);

  api::ListPage first{.filter = *filter};
  if (const std::string_view token = request.parameter("continue"); !token.empty()) {
    SLUICE_TRY(continue_from(token, first));
  } else if (request.parameter("resourceVersionMatch") == "Exact") {
    if (*revision == Revision{}) {
      return fail(Code::Malformed, "resourceVersionMatch=Exact needs a resourceVersion above 0");
    }
    first.as_of = *revision;
  }
  auto stream = std::make_unique<ListStream>(call, first, *limit > 0 ? *limit : unlimited);
  stream->start();
  return stream;
}

Result<std::unique_ptr<Job>> delete_collection(const Call& call, const Request& request,
                                               BodyType type) {
  const Result<Filter> filter = request.filter(call.route);
  SLUICE_TRY(filter);
  const Result<DeleteOptions> options = read_delete_options(request, type, call.audience);
  SLUICE_TRY(options);
  auto deletion = std::make_unique<Deletion>(call, *filter, *options);
  deletion->fetch();
  return deletion;
}

Result<> list_pending(const Call& call, const Request& request) {
  constexpr std::size_t limit_default = 1000;
  constexpr std::size_t limit_max = 100'000;
  const Result<std::size_t> offset = request.count("offset");
  SLUICE_TRY(offset);
  const Result<std::size_t> limit = request.count("limit");
  SLUICE_TRY(limit);
  const std::size_t shown = *limit == 0 ? limit_default : std::min(*limit, limit_max);
  // The answer has no field to say that it is short of what was asked for.
  const std::size_t fetched = shown == *limit ? shown : shown + 1;
  call.session.positions(
      call.route.key, *offset, fetched,
      [call, shown](Result<std::vector<QueuePosition>> positions) {
        if (!positions) return call.refuse(positions.error());
        std::string headers;
        if (positions->size() > shown) {
          const std::string why =
              fmt::format("more than {} units wait; use limit and offset", shown);
          if (shown == limit_max) return call.refuse({Code::Malformed, why});
          positions->pop_back();
          headers = fmt::format("Warning: 299 - \"{}\"\r\n", why);
        }
        call.responder.respond({.body = pending_summary(call.route.resource, *positions),
                                .headers = std::move(headers)});
      });
  return {};
}

}  // namespace sluice::kube
