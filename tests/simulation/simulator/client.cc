#include "tests/simulation/simulator/client.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace sluice::test {

bool SimulatedClient::stay_connected() {
  if ((link_ == Link::Down || link_ == Link::Leaving) && context_.is_ready()) {
    hang_up();
    connect();
  }
  return link_ == Link::Up;
}

void SimulatedClient::send(Asked asked) {
  open_[++last_sequence_].request = context_.history.requests.size();
  context_.history.requests.push_back({id_, last_sequence_, std::move(asked)});
  context_.count("requests");
  transmit(last_sequence_);
}

void SimulatedClient::hang_up() {
  end_attempts(Ending::HungUp);
  if (session_ && context_.rng.one_in(2)) half_open_ = std::move(session_);
  session_.reset();
}

void SimulatedClient::lose_server() {
  end_attempts(Ending::Dropped);
  session_.reset();
  half_open_.reset();
}

void SimulatedClient::end_attempts(Ending ending) {
  link_ = Link::Down;
  ++connection_;
  for (const auto& [sequence, open] : open_) {
    Span& attempt = request(sequence).attempts.back();
    if (attempt.ending == Ending::Open) attempt = {attempt.begun, context_.tick(), ending};
  }
}

void SimulatedClient::connect() {
  session_ = std::make_unique<service::Session>(
      *context_.service,
      service::SessionOptions{.client = id_, .on_superseded = [this] { half_open_.reset(); }});
  link_ = open_.empty() ? Link::Up : Link::Resuming;
  if (open_.empty()) return;
  session_->applied_since(open_.begin()->second.since,
                          [this, connection = connection_](const auto& applied) {
                            if (connection == connection_) resume(applied);
                          });
}

void SimulatedClient::resume(const Result<std::vector<storage::ClientTransaction>>& applied) {
  if (!applied && applied.error().code != Code::Expired) return hang_up();
  link_ = Link::Up;
  if (!applied) {
    context_.count("resumptions that had expired");
    return give_up();
  }
  std::uint64_t last_applied = 0;
  for (const auto& [sequence, revision, results] : *applied) {
    last_applied = std::max(last_applied, sequence);
    if (!open_.contains(sequence)) continue;
    context_.count("unanswered writes that had happened");
    conclude(sequence, to_reply(service::Receipt{revision, results}));
  }
  for (const auto& [sequence, open] : std::map(open_)) {
    if (const Result<service::Receipt>* result = session_->cached_answer(sequence)) {
      conclude(sequence, result->map([](const auto& receipt) { return to_reply(receipt); }));
    } else if (sequence < last_applied &&
               std::holds_alternative<api::Transact>(request(sequence).asked)) {
      conclude(sequence, fail(Code::Unavailable, "a later transaction has been applied"));
    } else {
      context_.count("requests sent again");
      transmit(sequence);
    }
  }
}

template <class T>
service::Reply<T> SimulatedClient::reply_to(std::uint64_t sequence) {
  return [this, sequence, connection = connection_](const Result<T>& result) {
    if (connection != connection_) return;
    hear(sequence, result ? Result<Reply>(to_reply(*result)) : tl::unexpected(result.error()));
  };
}

void SimulatedClient::transmit(std::uint64_t sequence) {
  open_.at(sequence).since = context_.service->health().head;
  request(sequence).attempts.push_back({context_.tick()});
  const Asked& asked = request(sequence).asked;
  if (const auto* write = std::get_if<api::Transact>(&asked)) {
    session_->submit(write->transaction, sequence, reply_to<service::Receipt>(sequence));
  } else if (const auto* claim = std::get_if<api::ClaimNext>(&asked)) {
    session_->claim(*claim, sequence, reply_to<service::Receipt>(sequence));
  } else if (const auto* get = std::get_if<api::Get>(&asked)) {
    session_->call(*get, reply_to<ObjectPtr>(sequence));
  } else if (const auto* list = std::get_if<api::ListPage>(&asked)) {
    session_->call(*list, reply_to<api::Page>(sequence));
  } else {
    session_->wait(std::get<api::Wait>(asked), reply_to<ObjectPtr>(sequence));
  }
}

void SimulatedClient::hear(std::uint64_t sequence, Result<Reply> answer) {
  Span& attempt = request(sequence).attempts.back();
  attempt = {attempt.begun, context_.tick(), Ending::Answered};
  if (!answer && answer.error().code == Code::OutcomeUnknown) {
    context_.count("outcomes unknown");
    attempt.ending = Ending::InDoubt;
  } else if (!answer && answer.error().code == Code::Unavailable && !context_.is_ready()) {
    attempt.ending = Ending::TurnedAway;
  } else {
    return conclude(sequence, std::move(answer));
  }
  link_ = Link::Leaving;
}

void SimulatedClient::conclude(std::uint64_t sequence, Result<Reply> answer) {
  Request& concluded = request(sequence);
  if (context_.trace) {
    context_.trace(fmt::format("{}: {}", concluded.name(),
                               answer ? fmt::format("revision {}", number(answer->revision))
                                      : fmt::format("error {}", int(answer.error().code))));
  }
  concluded.answer = std::move(answer);
  concluded.answered = context_.tick();
  open_.erase(sequence);
}

Request& SimulatedClient::request(std::uint64_t sequence) {
  return context_.history.requests[open_.at(sequence).request];
}

}  // namespace sluice::test
