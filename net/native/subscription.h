#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "net/native/outbox.h"
#include "net/service/session.h"

namespace sluice::native {

// One watch of a connection.
class Subscription final : public service::WatchSink {
 public:
  // `on_end` may destroy the subscription.
  Subscription(std::uint64_t id, Outbox& outbox, std::function<void(const Error&)> on_end)
      : id_(id), outbox_(outbox), on_end_(std::move(on_end)) {}

  Result<> start(service::Session& session, api::Watch request);
  void resume() { watch_->resume(); }

 private:
  void on_start(Revision revision) override;
  void on_events(std::span<const service::Event> events) override;
  void on_bookmark(Revision revision) override;
  void on_end(const Error& why) override;
  bool shows_every_definition() const override { return whole_objects_; }
  bool full() const override { return outbox_.full(); }

  std::string_view record_of(const service::Event& event) const;

  std::uint64_t id_;
  Outbox& outbox_;
  std::function<void(const Error&)> on_end_;
  bool whole_objects_ = false;
  std::unique_ptr<service::Watch> watch_;
};

}  // namespace sluice::native
