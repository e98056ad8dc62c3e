#include "net/native/connection.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "engine/model/limits.h"
#include "net/address/steady_now.h"
#include "net/protocol/framing.h"

namespace sluice::native {
namespace {

constexpr Duration hello_timeout = std::chrono::seconds(30);
constexpr Duration close_timeout = std::chrono::seconds(2);

// After handling requests for this long, it lets the loop serve the other connections.
constexpr Duration busy_time_max = std::chrono::milliseconds(5);

}  // namespace

Connection::Connection(Server& server, std::unique_ptr<Stream> stream, bool may_speak_http)
    : server_(server),
      stream_(std::move(stream)),
      outbox_(*stream_),
      timeout_(server.loop_, [this] { on_closed(); }),
      next_turn_(server.loop_,
                 [this] {
                   busy_time_ = {};
                   resume_reading();
                 }),
      receiving_(
          server.receiving_,
          [this] {
            refuse({Code::Unavailable, "it is receiving too many large requests; try again later"});
          }),
      may_speak_http_(may_speak_http) {
  stream_->start(*this);
  timeout_.start(hello_timeout);
}

void Connection::finish() {
  if (std::exchange(finished_, true)) return;
  watches_.clear();
  relay_.reset();
  session_.reset();
  postponed_.clear();
  receiving_.set(0);
  outbox_.finish();
  timeout_.start(close_timeout);
}

void Connection::refuse(Error why) {
  send_error(0, std::move(why));
  finish();
}

std::size_t Connection::on_data(std::string_view bytes) {
  if (!session_ && !finished_ && protocol::starts_like_http(bytes)) {
    meet_http();
    return 0;
  }
  const Instant begun = steady_now();
  const Duration busy_before = busy_time_;
  std::size_t used = 0;
  while (takes_requests()) {
    const auto size = protocol::frame_size(bytes.substr(used), limits::request_bytes_max);
    if (!size) {
      refuse(size.error());
    } else if (*size == 0) {
      break;
    } else {
      handle(bytes.substr(used, *size));
      used += *size;
      busy_time_ = busy_before + (steady_now() - begun);
      if (busy_time_ >= busy_time_max) next_turn_.start({});
    }
  }
  if (!takes_requests()) stream_->pause();
  if (used > 0) receiving_.note_progress();
  unused_bytes_ = bytes.size() - used;
  account_for_input();
  return used;
}

void Connection::meet_http() {
  if (may_speak_http_) {
    // In a later turn, when the stream has kept what was not used here.
    stream_->pause();
    handover_.emplace(server_.loop_, [this] { hand_over(); }).start({});
    return;
  }
  const std::string advice =
      fmt::format("this port speaks sluice's native protocol, not HTTP; use {}\n",
                  server_.http_address_.empty() ? "the server's socket, or start it with --http"
                                                : "the port of --http, " + server_.http_address_);
  stream_->write(
      fmt::format("HTTP/1.1 400 Bad Request\r\nContent-Type: text/plain\r\nContent-Length: {}\r\n"
                  "Connection: close\r\n\r\n{}",
                  advice.size(), advice));
  finish();
}

void Connection::hand_over() {
  if (finished_) return;
  stream_->resume();
  server_.accept_http_(std::move(stream_));
  on_closed();
}

void Connection::account_for_input() {
  if (!finished_) receiving_.set(unused_bytes_ + postponed_bytes_);
}

// A client that has gone must not go on claiming, and one that only half closed looks the same.
void Connection::on_end() { on_closed(); }

void Connection::on_closed() { server_.forget(*this); }

void Connection::on_writable() {
  outbox_.drain();
  if (relay_) relay_->resume();
  for (auto& [id, watch] : watches_) watch.resume();
  resume_reading();
  serve_postponed();
}

// Without a session nothing would tell of the service's relief, and a hello adds no load.
bool Connection::takes_requests() const {
  if (finished_ || waiting_ || outbox_.full() || (relay_ && relay_->congested())) return false;
  if (busy_time_ >= busy_time_max) return false;
  if (!session_) return true;
  if (session_->is_backed_up()) return false;
  // What is relayed adds nothing to this node's backlog, and may be a renewal.
  return load_ < limits::connection_requests_max && (relay_ || !server_.service_.congested());
}

void Connection::resume_reading() {
  if (takes_requests()) stream_->resume();
}

void Connection::handle(std::string_view frame) {
  auto [id, request] = protocol::read_request(frame);
  if (!session_) {
    if (auto* hello = request ? std::get_if<protocol::Hello>(&*request) : nullptr) {
      greet(id, std::move(*hello), frame);
    } else {
      refuse(request ? Error{Code::Malformed, "a connection must start with a hello"}
                     : request.error());
    }
  } else if (id == 0) {
    refuse(request.error());
  } else if (relay_) {
    take_as_follower(id, request, frame);
  } else if (!request) {
    session_->note_refusal(id, request.error());
    send_error(id, request.error());
  } else {
    take(id, *request, frame.size());
  }
}

void Connection::greet(std::uint64_t id, protocol::Hello hello, std::string_view frame) {
  if (hello.version < protocol::version) {
    return refuse({Code::Malformed,
                   fmt::format("the client speaks version {} of the protocol, and the server {}",
                               hello.version, protocol::version)});
  }
  timeout_.stop();
  session_.emplace(
      server_.service_,
      service::SessionOptions{.credentials = {{stream_->peer(), std::move(hello.token)}},
                              .client = hello.client,
                              .on_superseded = [this] { on_closed(); },
                              .on_revoked = [this] { refuse(session_->permissions().error()); },
                              .on_relief = [this] { resume_reading(); }});
  if (!session_->permissions()) return refuse(session_->permissions().error());
  lead_ = server_.service_.state().leads_taken;
  // A connection goes where its hello does, except for what take_as_follower() keeps here.
  const service::Destination destination = server_.service_.route({.leader = true});
  if (destination == service::Destination::Leader) return relay_hello(id, frame);
  if (destination == service::Destination::Refused) return welcome(id, false, 0);
  const service::Health health = server_.service_.health();
  if (hello.resume && hello.client != Uid{} && health.ready() &&
      hello.resume->store_id == health.store_id) {
    resume_client(id, *std::move(hello.resume));
  } else {
    welcome(id, false, 0);
  }
}

void Connection::resume_client(std::uint64_t id, protocol::Resume resume) {
  using Applied = std::vector<storage::ClientTransaction>;
  using protocol::Unanswered;
  waiting_ = true;
  std::ranges::sort(resume.unanswered, {}, &Unanswered::id);
  session_->applied_since(
      resume.since, [this, id, unanswered = std::move(resume.unanswered)](Result<Applied> applied) {
        if (!applied && applied.error().code != Code::Expired) return refuse(applied.error());
        std::uint64_t last_applied = 0;
        std::set<std::uint64_t> answered;
        for (auto& [sequence, revision, results] : applied.value_or(Applied())) {
          last_applied = std::max(last_applied, sequence);
          const auto asked = std::ranges::lower_bound(unanswered, sequence, {}, &Unanswered::id);
          if (asked == unanswered.end() || asked->id != sequence) continue;
          outbox_.send(sequence, to_receipt({revision, std::move(results)}, asked->return_objects));
          answered.insert(sequence);
        }
        for (const Unanswered& asked : unanswered) {
          if (asked.id < last_applied && answered.insert(asked.id).second) repeat_answer(asked);
        }
        welcome(id, applied.has_value(), last_applied);
        waiting_ = false;
        resume_reading();
      });
}

void Connection::repeat_answer(const protocol::Unanswered& asked) {
  const Result<service::Receipt>* const answer = session_->cached_answer(asked.id);
  if (answer == nullptr) return;
  if (!*answer) return outbox_.send(asked.id, protocol::Failure{answer->error()});
  outbox_.send(asked.id, to_receipt(**answer, asked.return_objects));
}

void Connection::welcome(std::uint64_t id, bool resumed, std::uint64_t last_applied) {
  outbox_.send(id, protocol::Welcome{protocol::version, status(), resumed, last_applied});
}

void Connection::send_error(std::uint64_t id, Error error) {
  ++server_.refusals_[error.code];
  const bool not_ready = error.code == Code::Unavailable && !server_.service_.ready();
  outbox_.send(id, protocol::Failure{std::move(error), not_ready});
}

api::ServerStatus Connection::status() const {
  service::Health health = server_.service_.health();
  const service::Permissions caller =
      session_ ? session_->permissions().value_or(service::Permissions()) : service::Permissions();
  return {health.state,
          std::move(health.reason),
          health.store_id,
          health.head,
          health.floor,
          server_.http_address_,
          server_.http_tls_,
          health.role,
          std::move(health.leader),
          caller.name,
          caller.namespaces};
}

}  // namespace sluice::native
