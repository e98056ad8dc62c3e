#pragma once

#include <deque>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "net/service/alarms.h"
#include "net/service/reads.h"
#include "net/service/watch/subscriber.h"
#include "net/service/watch/subscriber_index.h"

namespace sluice::service {

// Gives durable changes to watches. One that keeps up is routed each commit. One that does not has
// nothing queued, only a position: it catches up from the store, then from a shared tail of recent
// commits, which lets it meet a head that keeps moving.
class WatchManager {
 public:
  // `tail_bytes_max` is in records. The objects that they keep alive take a few times as much.
  WatchManager(Executor& executor, Alarms& alarms, Workers& workers, Reads& reads,
               std::size_t tail_bytes_max);

  Result<std::unique_ptr<Watch>> watch(api::Watch request, WatchSink& sink);
  void publish(const std::shared_ptr<const Batch>& batch);

  void start();  // Requires a store, which may hold changes that were never published.
  void stop();   // Leaves the store alone until the next start. Publishing goes on.
  void end_all(const Error& why);

  bool has_reader_of_whole_units() const { return whole_unit_readers_ > 0; }
  std::size_t watch_count() const { return subscribers_.size(); }
  std::size_t behind_count() const { return subscribers_.size() - live_count_; }
  std::uint64_t largest_lag() const;  // In revisions.

 private:
  class Handle;
  using SubscriberPtr = std::shared_ptr<Subscriber>;

  void publish(const Batch& batch, std::size_t start, std::span<const std::size_t> ends);
  void remember(const std::shared_ptr<const Batch>& batch);

  void schedule(Subscriber& subscriber);
  void step_scheduled();
  std::size_t step(Subscriber& subscriber);
  void read_snapshot(Subscriber& subscriber);
  void read_changes(Subscriber& subscriber);
  bool accept(Subscriber& subscriber, const Error* error);

  void move(Subscriber& subscriber, Subscriber::Stage stage);
  void end(Subscriber& subscriber, const Error& why);
  Revision position_of(const Subscriber& subscriber) const;
  std::vector<SubscriberPtr> everyone() const;

  void plan_bookmarks();
  void send_bookmark(Subscriber& subscriber);

  Executor& executor_;
  Workers& workers_;
  Reads& reads_;
  std::size_t tail_bytes_max_;
  std::shared_ptr<Caller> caller_ = std::make_shared<Caller>();
  Alarm bookmark_alarm_;
  bool running_ = false;

  std::map<std::uint64_t, SubscriberPtr> subscribers_;
  std::uint64_t last_id_ = 0;
  std::size_t live_count_ = 0;
  std::size_t whole_unit_readers_ = 0;
  SubscriberIndex index_;
  Revision published_{};
  std::deque<SubscriberPtr> scheduled_;
  bool step_deferred_ = false;
  std::size_t step_changes_owed_ = 0;  // What the next step may do beyond its usual share.

  std::deque<std::shared_ptr<const Batch>> tail_;  // Kept only while some watch is not live.
  std::size_t tail_bytes_ = 0;

  // Reused for each run of transactions.
  std::vector<Subscriber*> candidates_;
  std::vector<SubscriberPtr> addressed_;
  std::vector<Encodings> encodings_;
};

}  // namespace sluice::service
