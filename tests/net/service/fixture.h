#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <limits>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "net/service/service.h"
#include "storage/store.h"
#include "tests/support/builders.h"
#include "tests/support/stepped_executor.h"
#include "tests/support/temporary_directory.h"

namespace sluice::test {

using namespace std::chrono_literals;
using service::Receipt;
using service::Session;
using service::State;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Where a reply lands. Copies share it.
template <class T = void>
class Answer {
 public:
  operator service::Reply<T>() const {
    return [slot = slot_](Result<T> result) {
      if (*slot) throw std::logic_error("answered twice");
      slot->emplace(std::move(result));
    };
  }

  bool came() const { return slot_->has_value(); }
  bool ok() const { return came() && (*slot_)->has_value(); }
  std::optional<Code> code() const {
    return came() && !ok() ? std::optional((*slot_)->error().code) : std::nullopt;
  }
  std::string message() const { return code() ? (*slot_)->error().message : ""; }
  T value() const {
    if (!ok()) throw std::runtime_error(came() ? to_string((*slot_)->error()) : "no answer");
    if constexpr (!std::is_void_v<T>) return ***slot_;
  }

 private:
  std::shared_ptr<std::optional<Result<T>>> slot_ = std::make_shared<std::optional<Result<T>>>();
};

// A subscriber that writes down what it hears.
class Recorder final : public service::WatchSink {
 public:
  void on_start(Revision revision) override { started = revision; }
  void on_events(std::span<const service::Event> events) override;
  void on_bookmark(Revision revision) override;
  bool wants_bookmarks() const override { return bookmarks; }
  void on_end(const Error& why) override { ended = why.code; }
  bool full() const override { return revisions.size() >= room; }

  // Whether it has heard each revision after its start, up to `head`, once and in order.
  bool has_all_up_to(Revision head) const;
  void make_room(std::size_t events = std::numeric_limits<std::size_t>::max() / 2);

  std::unique_ptr<service::Watch> watch;
  std::size_t room = std::numeric_limits<std::size_t>::max();
  bool bookmarks = false;
  std::optional<Revision> started;
  std::optional<Code> ended;
  std::vector<std::string> calls;  // "created a, updated a", "bookmark"
  std::vector<Revision> revisions;
  Revision bookmark{};
  std::function<void(const service::Event&)> on_event;
};

// The real service, engine and store, with a cluster queue "q" of four CPUs.
class ServiceTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override { crash(); }

  void start();  // And runs until there is nothing to do.
  void crash();

  // These only send.
  Answer<Receipt> submit(const Transaction& transaction, std::uint64_t sequence = 0);
  Answer<Receipt> submit(Operation operation, std::uint64_t sequence = 0);
  Answer<ObjectPtr> get(const Key& key, api::AsOf as_of = {});
  Answer<api::Page> list(api::ListPage request);
  Answer<ObjectPtr> wait(std::string_view unit, api::Goal goal,
                         std::optional<Duration> timeout = {});
  void watch(Recorder& recorder, api::Watch request);

  // Runs until there is nothing to do, and returns the answer.
  template <class T>
  Answer<T> run(Answer<T> answer) {
    executor.run_until_idle();
    return answer;
  }
  Receipt commit(const Transaction& transaction) { return run(submit(transaction)).value(); }
  Receipt commit(Operation operation) { return run(submit(std::move(operation))).value(); }

  Revision head() const { return service->health().head; }
  std::optional<Phase> phase(std::string_view unit);  // Empty if it is missing.
  QueueStatus books();                                // Of "q", live.
  Amount reserved_cores();

  TemporaryDirectory directory;
  SteppedExecutor executor;
  storage::StoreOptions store_options{.directory = directory / "data", .reserve_bytes = 0};
  service::MemoryOptions memory;
  std::vector<std::string> log;
  Answer<> stopped;
  std::optional<service::Service> service;
  std::optional<Session> session;
};

Operation finish(std::string_view unit);
Operation erase(std::string_view unit);
// Creates the units PREFIX0, PREFIX1 and so on, which ask for more than the queue has.
Transaction many_units(std::string_view prefix, int count);
Operation set_flag(std::string_view unit, Truth status);  // The condition "Flag".

inline Filter units() { return {.kind = Kind::Unit}; }

}  // namespace sluice::test
