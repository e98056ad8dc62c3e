#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "tests/simulation/simulator/context.h"
#include "tests/simulation/simulator/workload.h"

namespace sluice::test {

// Watches, reads at an uneven pace, and after an end mostly resumes where it was.
class SimulatedSubscriber final : private service::WatchSink {
 public:
  SimulatedSubscriber(Context& context, Workload& workload)
      : context_(context), workload_(workload) {}

  void act();
  void read_all();     // With no limit, opening a watch if it has none.
  void lose_server();  // Call it before the service is destroyed.

 private:
  void on_start(Revision revision) override;
  void on_events(std::span<const service::Event> events) override;
  void on_bookmark(Revision revision) override;
  void on_end(const Error& why) override;
  bool full() const override { return room_ == 0; }

  void open();
  void close(Ending ending);
  Subscription& record() { return context_.history.subscriptions[index_]; }

  Context& context_;
  Workload& workload_;
  Filter filter_;
  std::optional<Revision> position_;
  std::optional<int> room_;  // In deliveries.
  std::size_t index_ = 0;
  std::optional<service::Session> session_;
  std::unique_ptr<service::Watch> watch_;
};

}  // namespace sluice::test
