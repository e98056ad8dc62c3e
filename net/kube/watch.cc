#include "net/kube/watch.h"

#include <algorithm>

#include "net/kube/recent_json.h"
#include "net/kube/status.h"

namespace sluice::kube {
namespace {

using service::Sight;

std::string_view event_type(Sight sight) {
  if (sight == Sight::Updated) return "MODIFIED";
  return sight == Sight::Left || sight == Sight::Deleted ? "DELETED" : "ADDED";
}

void begin_line(std::string& out, std::string_view type) {
  out.append(R"({"type":")").append(type).append(R"(","object":)");
}

void send_error(http::Responder& responder, const http::Response& status) {
  std::string line;
  begin_line(line, "ERROR");
  responder.send(line + status.body + "}\n");
}

class WatchStream final : public Job, public service::WatchSink {
 public:
  WatchStream(Loop& loop, Call call)
      : call_(std::move(call)), timeout_(loop, [this] { time_out(); }) {}

  Result<> start(api::Watch request, bool bookmarks, bool marks_start,
                 std::chrono::seconds timeout) {
    bookmarks_ = bookmarks;
    owes_initial_events_ = request.snapshot;
    marks_start_ = marks_start;
    auto opened = call_.session.watch(std::move(request), *this);
    SLUICE_TRY(opened);
    watch_ = std::move(*opened);
    call_.responder.begin("application/json", http::Responder::Length::Endless);
    if (timeout.count() > 0) timeout_.start(timeout);
    return {};
  }

  void on_writable() override {
    if (watch_) watch_->resume();
  }

 private:
  void on_start(Revision revision) override {
    owes_initial_events_ = false;
    if (marks_start_) send_bookmark(revision, true);
  }

  void on_events(std::span<const service::Event> events) override {
    std::string lines;
    lines.reserve(8 * limits::kib);  // Most transactions then need no second allocation.
    for (const service::Event& event : events) {
      begin_line(lines, event_type(event.sight));
      write_object(lines, event);
      lines += "}\n";
    }
    call_.responder.send(lines);
  }

  void on_bookmark(Revision revision) override { send_bookmark(revision, false); }

  // At shutdown the stream just ends, and the client resumes it later.
  void on_end(const Error& why) override {
    if (why.code == Code::Unavailable) return end(why.message);
    fail_with(why);
  }

  bool wants_bookmarks() const override { return bookmarks_; }
  bool full() const override { return call_.responder.congested(); }

  void write_object(std::string& out, const service::Event& event) {
    const bool first = !std::exchange(has_sent_, true);
    const Change& change = *event.change;
    if (event.sight == Sight::Left) {
      Object last_match = *change.previous;
      last_match.revision = change.revision();
      call_.view.write_object(out, last_match, first);
    } else if (event.encodings == nullptr || !call_.view.shows_whole_objects() ||
               call_.route.resource.is_v1beta1) {
      call_.view.write_object(out, *change.object, first);
    } else {
      const bool is_default = call_.view.is_default();
      std::string& shared =
          event.cached(is_default ? service::Encoding::Json : service::Encoding::JsonOtherGroup);
      if (shared.empty()) {
        call_.view.write_object(shared, *change.object);
        if (is_default) remember_json(change.object, shared);
      }
      out += shared;
    }
  }

  void send_bookmark(Revision revision, bool ends_initial_events) {
    std::string line;
    begin_line(line, "BOOKMARK");
    call_.view.write_bookmark(line, revision, ends_initial_events);
    call_.responder.send(line + "}\n");
  }

  void time_out() {
    const std::optional<Revision> position = watch_->position();
    if (position && bookmarks_) send_bookmark(*position, false);
    end("it timed out");
  }

  // A client resumes from the last revision that it saw, and those of a snapshot have no order.
  // So a snapshot that is not all sent ends with 410, which makes the client start afresh.
  void end(std::string_view cause) {
    if (!owes_initial_events_) return close();
    fail_with({Code::Expired,
               "the watch ended before all initial events were sent: " + std::string(cause)});
  }

  void fail_with(const Error& error) {
    send_error(call_.responder, failure(error, call_.route));
    close();
  }

  void close() {
    timeout_.stop();
    watch_.reset();
    call_.responder.end();
  }

  Call call_;
  Timer timeout_;
  std::unique_ptr<service::Watch> watch_;
  bool bookmarks_ = false;
  bool marks_start_ = false;
  bool owes_initial_events_ = false;
  bool has_sent_ = false;
};

}  // namespace

void refuse_watch(const Call& call, const http::Response& status) {
  call.responder.begin("application/json", http::Responder::Length::Endless);
  send_error(call.responder, status);
  call.responder.end();
}

Result<std::unique_ptr<Job>> watch(Loop& loop, const Call& call, const Request& request) {
  const Result<Filter> filter = request.filter(call.route);
  SLUICE_TRY(filter);
  const Result<Revision> revision = request.resource_version();
  SLUICE_TRY(revision);
  const Result<std::size_t> seconds = request.count("timeoutSeconds");
  SLUICE_TRY(seconds);

  // With initial events the state is the newest, whatever revision the client has seen before.
  const bool initial_events = request.flag("sendInitialEvents");
  api::Watch wanted{.filter = *filter,
                    .snapshot = initial_events || (*revision == Revision{} &&
                                                   request.parameter("sendInitialEvents").empty())};
  if (*revision != Revision{}) wanted.after = *revision;

  constexpr std::size_t seconds_max = 1'000'000'000;  // Keeps microseconds from overflowing.
  const bool bookmarks = request.flag("allowWatchBookmarks");
  const bool marks_start = initial_events && bookmarks;
  auto stream = std::make_unique<WatchStream>(loop, call);
  SLUICE_TRY(stream->start(std::move(wanted), bookmarks, marks_start,
                           std::chrono::seconds(std::min(*seconds, seconds_max))));
  return stream;
}

}  // namespace sluice::kube
