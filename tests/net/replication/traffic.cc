#include "tests/net/replication/traffic.h"

#include <algorithm>
#include <stdexcept>

#include "storage/codec/json/pod_template.h"
#include "tests/support/connected.h"
#include "tests/support/eventually.h"

namespace sluice::test {
namespace {

constexpr std::size_t open_calls_max = 4;
// The checkers' work grows with the square of the count.
constexpr std::chrono::milliseconds pace(15);

// As the server does, so that the checkers replay what the engine was given.
void complete_templates(Transaction& transaction) {
  for (Operation& operation : transaction.operations) {
    std::visit(
        [](auto& action) {
          if constexpr (requires { action.definition; }) {
            must(codec::complete_templates(action.definition.edit()));
          }
        },
        operation.action);
  }
}

Uid stand_in_for(std::size_t line) { return {.low = line + 1}; }

}  // namespace

Traffic::Traffic(const std::vector<Caller>& callers, unsigned seed)
    : rng_(seed), workload_(rng_.any(), known_, [this] {
        return Revision{number(heard_) - std::min<std::uint64_t>(number(heard_), rng_.below(60))};
      }) {
  for (const auto& [principal, options] : callers) {
    lines_.push_back({principal, must(client::Client::connect(options))});
    watch(lines_.back(), lines_.size() == 1 ? Filter{} : workload_.some_filter());
  }
  history_.store_id = must(lines_.front().client.call(api::GetStatus{})).store_id;
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

void Traffic::run(const std::stop_token& stop) {
  Instant due = steady_now();
  Instant give_up_at = Instant::max();
  while (!stop.stop_requested() || unanswered_ > 0 || heard_ < answered_) {
    if (!stop.stop_requested() && steady_now() >= due) {
      due = steady_now() + pace;
      const auto line = static_cast<std::size_t>(rng_.below(static_cast<int>(lines_.size())));
      for (int burst = 1 + rng_.below(3); burst > 0 && lines_[line].open < open_calls_max; --burst)
        send(line, workload_.next());
    }
    for (Line& line : lines_) line.client.poll(std::chrono::milliseconds(1));
    if (stop.stop_requested()) give_up_at = std::min(give_up_at, steady_now() + wait_limit);
    if (steady_now() > give_up_at) failure_ = "an answer or an event never came";
    if (!failure_.empty()) return;
  }
}

void Traffic::watch(Line& line, Filter filter) {
  const api::Watch asked{.filter = std::move(filter), .snapshot = true, .whole_objects = true};
  const std::size_t index = history_.subscriptions.size();
  history_.subscriptions.push_back({asked, {tick()}});
  const auto on_bookmark = [this, index](Revision revision) {
    history_.subscriptions[index].deliveries.push_back({.heard = tick(), .bookmark = revision});
  };
  line.client.watch(
      asked,
      {.on_start = [this, index](Revision at) { history_.subscriptions[index].started = at; },
       .on_events = [this, index](auto events) { hear(index, events); },
       .on_bookmark = on_bookmark,
       .on_end = [this](const Error& why) { failure_ = "a watch ended: " + why.message; }});
  poll_until(line.client, [&] { return history_.subscriptions[index].started.has_value(); });
}

void Traffic::hear(std::size_t watch, std::span<const client::Event> events) {
  Subscription& subscription = history_.subscriptions[watch];
  Delivery delivery{tick()};
  for (const client::Event& event : events) {
    const ObjectPtr object = must(event.object());
    if (event.sight == api::Sight::Existing) {
      subscription.existing.push_back(object);
    } else {
      delivery.events.push_back({event.sight, object});
    }
    if (watch != 0) continue;
    heard_ = std::max(heard_, event.revision);
    known_[event.key] = object;
    if (event.sight == api::Sight::Deleted) known_.erase(event.key);
  }
  if (!delivery.events.empty()) subscription.deliveries.push_back(std::move(delivery));
}

void Traffic::send(std::size_t line, Asked asked) {
  if (auto* write = std::get_if<api::Transact>(&asked)) complete_templates(write->transaction);
  const bool waits =
      std::holds_alternative<api::Wait>(asked) || std::holds_alternative<api::ClaimNext>(asked);
  const std::size_t weight = waits ? 0 : 1;
  const std::size_t index = history_.requests.size();
  const auto on_reply = [this, line, weight, index, sent_at = steady_now()](const auto& result) {
    lines_[line].open -= weight;
    conclude(index, sent_at, result.map([](const auto& value) { return to_reply(value); }));
  };
  const client::CallId id = std::visit(
      [&](const auto& request) { return lines_[line].client.send(request, on_reply); }, asked);
  history_.requests.push_back(
      {stand_in_for(line), static_cast<std::uint64_t>(id), std::move(asked), {{tick()}}});
  lines_[line].open += weight;
  ++unanswered_;
}

void Traffic::conclude(std::size_t request, Instant sent_at, Result<Reply> answer) {
  --unanswered_;
  Request& concluded = history_.requests[request];
  if (!answer && answer.error().code == Code::OutcomeUnknown) return;
  if (answer) answered_ = std::max(answered_, answer->revision);
  const std::optional<Transaction> write = concluded.transaction();
  const auto changes = [](Effect effect) { return effect != Effect::Unchanged; };
  if (answer && write && !write->dry_run && std::ranges::any_of(answer->effects, changes)) {
    last_write_sent_at_ = std::max(last_write_sent_at_.load(), sent_at);
  }
  concluded.answer = std::move(answer);
  concluded.answered = tick();
  concluded.attempts.back() = {concluded.sent(), concluded.answered, Ending::Answered};
}

Duration Traffic::await_write_after(Instant moment) const {
  eventually("writes resume", [&] { return last_write_sent_at_.load() > moment; });
  return std::chrono::ceil<Duration>(steady_now() - moment);
}

void Traffic::finish() {
  thread_.request_stop();
  thread_.join();
  if (!failure_.empty()) throw std::runtime_error(failure_);
}

History Traffic::history_with(storage::Snapshot& snapshot) const {
  History history = history_;
  history.origin.head = snapshot.floor();
  must(snapshot.scan({}, snapshot.floor(), [&](const ObjectPtr& object) -> Result<> {
    history.origin.contents.emplace(object->key(), object);
    return {};
  }));
  must(history.read_journal(snapshot));
  for (storage::PastTransaction& transaction : history.journal) {
    for (std::size_t line = 0; line < lines_.size(); ++line) {
      if (transaction.origin.principal.str() != lines_[line].principal) continue;
      transaction.origin.client = stand_in_for(line);
    }
  }
  return history;
}

}  // namespace sluice::test
