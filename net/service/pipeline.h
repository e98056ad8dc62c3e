#pragma once

#include <deque>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>

#include "engine/engine.h"
#include "net/service/alarms.h"
#include "net/service/batch.h"
#include "net/service/callers.h"
#include "net/service/group.h"
#include "net/service/memory/light_objects.h"
#include "net/service/workers.h"

namespace sluice::service {

// Runs the engine, gathers its changes into commits, and holds every answer back until what it
// shows is durable. The loop fills one commit while the one before is being written.
class Pipeline {
 public:
  struct Hooks {
    std::function<void(std::span<const Change>)> on_applied;  // It may answer, and not apply.
    std::function<void(const storage::Origin&, std::span<const Change>)> on_recorded;
    Task on_turn;  // The last chance to apply something that joins this turn's commit.
    std::function<void(const std::shared_ptr<const Batch>&)> on_durable;
    std::function<void(const Error&)> on_failure;  // It must call abandon().
    Task on_relief;
    std::function<bool()> publishes_whole_units;  // Whether a subscriber needs the large fields.
  };

  Pipeline(Executor& executor, Alarms& alarms, Workers& workers, Group* group,
           std::size_t backlog_bytes_max, Hooks hooks);

  // Requires that the engine holds what the store does.
  void start(std::unique_ptr<Engine> engine);
  // Whether each turn includes a slice of the engine's own work. At the start none does.
  void set_advancing(bool advancing);
  // Gives up on all that is not durable, fails the answers that depend on it, and hands back the
  // engine, which is of no more use.
  std::unique_ptr<Engine> abandon(const Error& cause);

  // For a group's leader. Past that time it neither answers nor works on its own, since another
  // node may have taken over.
  void extend_lease(Instant until);
  bool holds_lease() const;
  // For a follower, whose store and engine have been given the batch.
  void announce(const std::shared_ptr<const Batch>& batch);

  bool has_engine() const { return engine_ != nullptr; }
  void schedule_turn();  // For whoever has moved one of the engine's deadlines.

  // These three require that it has started.
  Engine& engine() const { return *engine_; }
  Result<Receipt> apply(const Transaction& transaction, const storage::Origin& origin,
                        const Author& author = {});
  void advance();  // A slice of the engine's own work, if any is due.

  // Calls `then` later, in order: with null once all that is applied now is durable, or with the
  // reason why it will not be.
  void after_durable(std::function<void(const Error*)> then);

  // The same with a result, whose large fields are read meanwhile if they are on disk. `then` gets
  // the reason and the result, which it must leave alone if there is a reason.
  template <class T, class Then>
  void when_whole(Result<T> result, Then then) {
    if constexpr (HoldsObjects<T>) {
      if (result && !light_objects_in(*result).empty()) {
        const auto shared = std::make_shared<Result<T>>(std::move(result));
        after_durable([shared, then](const Error* failure) { then(failure, *shared); });
        return read_large_fields(light_objects_in(**shared),
                                 [shared](const Error& why) { *shared = tl::unexpected(why); });
      }
    }
    after_durable([result = std::move(result), then = std::move(then)](
                      const Error* failure) mutable { then(failure, result); });
  }
  template <class T>
  void answer(Return<T> to, std::type_identity_t<Result<T>> result) {
    when_whole<T>(std::move(result), [to = std::move(to)](const Error* failure, Result<T>& whole) {
      to(failure == nullptr ? std::move(whole) : lost(*failure, std::is_same_v<T, Receipt>));
    });
  }
  static tl::unexpected<Error> lost(const Error& cause, bool was_write);
  void send_answers();  // Those that need not wait, now rather than at the end of the turn.

  Revision durable() const { return durable_; }
  std::uint64_t reads() const { return reads_; }  // Of large fields, for answers.
  std::size_t backlog_bytes() const;
  Duration commit_age() const;  // Of the one that is being written, if any.
  bool congested() const { return congested_; }
  // Counts as congestion, for work behind the commits that must catch up.
  void hold_back(bool held);
  // The engine's own work pauses once it has written this much more, until the next call.
  void limit_own_bytes(std::size_t bytes);
  static constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

 private:
  struct Pending {
    Revision revision{};
    std::function<void(const Error*)> then;
    std::shared_ptr<const bool> is_whole;  // Null if it always was.
  };

  // For the newest pending answer. `on_error` owns the places.
  void read_large_fields(LightObjects places, std::function<void(const Error&)> on_error);

  struct Written;

  static Written write(Batch& batch, bool for_subscribers, Group* group, storage::Store& store);
  bool may_advance() const;
  void turn();
  void record(std::vector<Change>& changes, Timestamp time, const storage::Origin& origin,
              std::span<const OperationResult> results);
  void hand_over();
  void written(const std::shared_ptr<Batch>& batch, const Written& result);
  void weigh_backlog();
  void spare_claims();

  Executor& executor_;
  Workers& workers_;
  Group* group_;
  std::size_t backlog_bytes_max_;
  Hooks hooks_;
  Alarm deadline_;
  std::unique_ptr<Engine> engine_;

  std::shared_ptr<Batch> open_ = std::make_shared<Batch>();
  std::size_t own_changes_ = 0;  // In the open batch, of the engine's own transactions.
  std::size_t own_bytes_left_ = unlimited;
  std::shared_ptr<Batch> writing_;
  std::size_t writing_bytes_ = 0;  // The lane may be changing that batch.
  std::size_t reading_bytes_ = 0;  // Of the large fields that answers wait for.
  std::uint64_t reads_ = 0;
  std::shared_ptr<Batch> spare_;
  Revision applied_{};
  Revision durable_{};
  std::deque<Pending> pending_;

  std::optional<Instant> lease_end_;
  Instant writing_since_;
  Instant advance_expected_;
  bool turn_scheduled_ = false;
  bool advancing_ = false;
  bool held_back_ = false;
  bool congested_ = false;
};

}  // namespace sluice::service
