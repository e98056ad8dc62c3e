#include "tests/simulation/simulator/subscriber.h"

#include <fmt/core.h>

namespace sluice::test {

void SimulatedSubscriber::act() {
  if (!watch_) return open();
  if (context_.rng.one_in(12)) return close(Ending::HungUp);
  room_ = context_.rng.one_in(3) ? std::optional(context_.rng.below(3)) : std::nullopt;
  watch_->resume();
}

void SimulatedSubscriber::read_all() {
  room_.reset();
  if (watch_) return watch_->resume();
  open();
}

void SimulatedSubscriber::lose_server() { close(Ending::Dropped); }

void SimulatedSubscriber::open() {
  if (!context_.is_ready()) return;
  api::Watch asked{.filter = filter_, .after = position_, .whole_objects = true};
  if (!position_ || context_.rng.one_in(6)) {
    asked.filter = filter_ = workload_.some_filter();
    asked.snapshot = context_.rng.one_in(2);
    asked.after = context_.rng.one_in(2) ? std::optional(context_.recent_revision()) : std::nullopt;
    position_.reset();
  }
  session_.emplace(*context_.service, service::SessionOptions{});
  watch_ = session_->watch({asked.filter, asked.after, asked.snapshot}, *this).value();
  index_ = context_.history.subscriptions.size();
  context_.history.subscriptions.push_back({asked, {context_.tick()}});
  context_.count("watches");
}

void SimulatedSubscriber::close(Ending ending) {
  if (!watch_) return;
  record().span = {record().span.begun, context_.tick(), ending};
  watch_.reset();
  session_.reset();
}

void SimulatedSubscriber::on_start(Revision revision) { position_ = record().started = revision; }

void SimulatedSubscriber::on_events(std::span<const service::Event> events) {
  if (room_) --*room_;
  Delivery delivery{context_.tick()};
  for (const service::Event& event : context_.wiring.deliver(events)) {
    if (event.sight == api::Sight::Existing) {
      record().existing.push_back(event.change->object);
    } else {
      delivery.events.push_back({event.sight, event.change->object});
      position_ = event.change->revision();
    }
  }
  if (delivery.events.empty()) return;
  if (context_.trace) context_.trace(fmt::format("watch {}: up to {}", index_, number(*position_)));
  context_.counts["events"] += delivery.events.size();
  record().deliveries.push_back(std::move(delivery));
}

void SimulatedSubscriber::on_bookmark(Revision revision) {
  position_ = revision;
  record().deliveries.push_back({.heard = context_.tick(), .bookmark = revision});
}

void SimulatedSubscriber::on_end(const Error& why) {
  if (why.code == Code::Expired) {
    context_.count("watches that expired");
    record().expired_below = context_.service->health().floor;
    position_.reset();
  }
  close(Ending::Answered);
}

}  // namespace sluice::test
