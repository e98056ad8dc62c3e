#include "net/service/watch/watch_manager.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace sluice::service {
namespace {

using Stage = Subscriber::Stage;

constexpr Duration bookmark_interval = std::chrono::seconds(5);
// Catching up yields to requests after looking at this many changes or objects.
constexpr std::size_t step_changes_max = 8192;
// Each subscriber is given a run of transactions before the next one is, so that the output of many
// is written in long stretches of memory and not in turns.
constexpr std::size_t run_changes_max = 64;

// While a large commit was written its objects have left the processor's cache, and fetching them
// one at a time would be most of the cost of publishing.
void prefetch_ahead(const std::vector<Change>& changes, std::size_t index) {
  constexpr std::size_t distance = 4;
  if (index + 2 * distance >= changes.size()) return;
  const Object* const far = changes[index + 2 * distance].object.get();
  __builtin_prefetch(far);
  __builtin_prefetch(&far->revision);
  __builtin_prefetch(changes[index + distance].object->definition.get());
}

}  // namespace

class WatchManager::Handle final : public Watch {
 public:
  Handle(WatchManager& watches, SubscriberPtr subscriber)
      : watches_(watches), subscriber_(std::move(subscriber)) {}
  ~Handle() override { watches_.move(*subscriber_, Stage::Ended); }

  void resume() override {
    if (subscriber_->stage != Stage::Live) return watches_.schedule(*subscriber_);
    if (subscriber_->told < watches_.published_) watches_.plan_bookmarks();
  }

  std::optional<Revision> position() const override {
    if (!subscriber_->started) return std::nullopt;
    return watches_.position_of(*subscriber_);
  }

 private:
  WatchManager& watches_;
  SubscriberPtr subscriber_;
};

WatchManager::WatchManager(Executor& executor, Alarms& alarms, Workers& workers, Reads& reads,
                           std::size_t tail_bytes_max)
    : executor_(executor),
      workers_(workers),
      reads_(reads),
      tail_bytes_max_(tail_bytes_max),
      bookmark_alarm_(alarms, [this] {
        for (const SubscriberPtr& subscriber : everyone()) send_bookmark(*subscriber);
      }) {}

Result<std::unique_ptr<Watch>> WatchManager::watch(api::Watch request, WatchSink& sink) {
  if (subscribers_.size() >= limits::watches_max) {
    return fail(Code::Unavailable, fmt::format("{} watches are open already", subscribers_.size()));
  }
  const auto subscriber = std::make_shared<Subscriber>();
  subscriber->id = ++last_id_;
  subscriber->sink = &sink;
  subscriber->stage = request.snapshot ? Stage::Listing : Stage::Starting;
  if (!request.snapshot) subscriber->position = request.after.value_or(published_);
  subscriber->reads_whole_units =
      sink.shows_every_definition() && request.filter.kind.value_or(Kind::Unit) == Kind::Unit;
  if (subscriber->reads_whole_units) ++whole_unit_readers_;
  subscriber->request = std::move(request);
  subscribers_.emplace(subscriber->id, subscriber);
  schedule(*subscriber);
  return std::make_unique<Handle>(*this, subscriber);
}

void WatchManager::publish(const std::shared_ptr<const Batch>& batch) {
  std::size_t start = 0;
  for (std::span<const std::size_t> ends = batch->transaction_ends; !ends.empty();) {
    const auto beyond = std::upper_bound(ends.begin() + 1, ends.end(), start + run_changes_max);
    const std::span<const std::size_t> run(ends.begin(), beyond);
    if (!index_.empty()) publish(*batch, start, run);
    start = run.back();
    published_ = batch->changes[start - 1].revision();
    ends = ends.subspan(run.size());
  }
  if (batch->commit.bytes() > limits::mib) encodings_ = std::vector<Encodings>();
  // Twice what these watches would have cost if they were live, so that many can gain on the head.
  step_changes_owed_ += 2 * batch->changes.size() * scheduled_.size();
  remember(batch);
  plan_bookmarks();
}

// Of the transactions from the change `start` that have those ends.
void WatchManager::publish(const Batch& batch, std::size_t start,
                           std::span<const std::size_t> ends) {
  if (encodings_.size() < ends.back() - start) encodings_.resize(ends.back() - start);
  std::size_t index = start;
  for (const std::size_t end : ends) {
    const Change* const first_of_transaction = &batch.changes[index];
    for (; index < end; ++index) {
      prefetch_ahead(batch.changes, index);
      const Change& change = batch.changes[index];
      candidates_.clear();
      index_.find(change, candidates_);
      if (candidates_.empty()) continue;
      Encodings& encodings = encodings_[index - start];
      for (std::string& encoding : encodings) encoding.clear();
      const std::string_view record = batch.commit.records(index);
      for (Subscriber* const subscriber : candidates_) {
        const bool was_addressed = !subscriber->gathered.empty();
        subscriber->gather(change, record, encodings, first_of_transaction);
        if (!was_addressed && !subscriber->gathered.empty()) {
          addressed_.push_back(subscriber->shared_from_this());
        }
      }
    }
  }
  // Only now are sinks called, since they may end watches and so change the routes.
  for (const SubscriberPtr& subscriber : addressed_) {
    if (subscriber->flush()) continue;
    move(*subscriber, Stage::Behind);
    if (subscriber->lacks_large_fields) schedule(*subscriber);
  }
  addressed_.clear();
}

void WatchManager::remember(const std::shared_ptr<const Batch>& batch) {
  const bool needed = live_count_ < subscribers_.size();
  if (needed) {
    tail_.push_back(batch);
    tail_bytes_ += batch->commit.bytes();
  }
  while (!tail_.empty() && (!needed || (tail_bytes_ > tail_bytes_max_ && tail_.size() > 1))) {
    tail_bytes_ -= tail_.front()->commit.bytes();
    tail_.pop_front();
  }
}

void WatchManager::start() {
  running_ = true;
  tail_.clear();
  tail_bytes_ = 0;
  for (const SubscriberPtr& subscriber : everyone()) {
    if (subscriber->stage == Stage::Live) move(*subscriber, Stage::Behind);
    schedule(*subscriber);
  }
  published_ = workers_.store()->head().revision;
}

void WatchManager::stop() { running_ = false; }

void WatchManager::end_all(const Error& why) {
  for (const SubscriberPtr& subscriber : everyone()) {
    send_bookmark(*subscriber);
    end(*subscriber, why);
  }
  bookmark_alarm_.clear();
}

std::uint64_t WatchManager::largest_lag() const {
  Revision slowest = published_;
  for (const auto& [id, subscriber] : subscribers_) {
    if (subscriber->started) slowest = std::min(slowest, position_of(*subscriber));
  }
  return number(published_) - number(slowest);
}

void WatchManager::schedule(Subscriber& subscriber) {
  if (subscriber.stage == Stage::Ended || std::exchange(subscriber.scheduled, true)) return;
  scheduled_.push_back(subscriber.shared_from_this());
  if (!std::exchange(step_deferred_, true)) executor_.defer([this] { step_scheduled(); });
}

void WatchManager::step_scheduled() {
  const std::size_t work_max = step_changes_max + std::exchange(step_changes_owed_, 0);
  for (std::size_t work = 0; !scheduled_.empty() && work < work_max; ++work) {
    const SubscriberPtr subscriber = std::move(scheduled_.front());
    scheduled_.pop_front();
    subscriber->scheduled = false;
    if (running_ && !subscriber->reading) work += step(*subscriber);
  }
  step_deferred_ = !scheduled_.empty();
  if (step_deferred_) executor_.defer([this] { step_scheduled(); });
}

// Takes a watch toward being live. Returns how much it has looked at.
std::size_t WatchManager::step(Subscriber& subscriber) {
  if (subscriber.stage == Stage::Listing) {
    if (subscriber.sink->full()) return 0;
    read_snapshot(subscriber);
    return limits::page_objects_max;
  }
  if (subscriber.stage == Stage::Starting) {
    const Revision floor = workers_.store()->floor().revision;
    const Revision head = workers_.store()->head().revision;
    if (subscriber.position < floor || subscriber.position > head) {
      end(subscriber,
          {Code::Expired, fmt::format("revision {} is not among those kept, {} to {}; list again",
                                      number(subscriber.position), number(floor), number(head))});
      return 0;
    }
    subscriber.stage = Stage::Behind;
    subscriber.started = true;
    subscriber.told = subscriber.position;
    subscriber.sink->on_start(subscriber.position);
  }
  if (subscriber.stage != Stage::Behind) return 0;

  std::size_t work = 0;
  if (subscriber.position < published_) {
    if (subscriber.sink->full()) return 0;
    if (std::exchange(subscriber.lacks_large_fields, false) || tail_.empty() ||
        next(subscriber.position) < tail_.front()->commit.first()) {
      read_changes(subscriber);
      return 0;
    }
    for (const std::shared_ptr<const Batch>& batch : tail_) {
      if (batch->commit.last() <= subscriber.position) continue;
      work += batch->changes.size();
      if (subscriber.replay(*batch)) continue;
      if (subscriber.lacks_large_fields) schedule(subscriber);
      return work;
    }
  }
  move(subscriber, Stage::Live);
  if (subscriber.told < published_) plan_bookmarks();
  return work;
}

void WatchManager::read_snapshot(Subscriber& subscriber) {
  api::ListPage request{.filter = subscriber.request.filter, .from = subscriber.listing_from};
  if (subscriber.listing_from) request.as_of = subscriber.position;
  subscriber.reading = true;
  const auto deliver = [this, self = subscriber.shared_from_this()](const Result<api::Page>& page) {
    if (!accept(*self, page ? nullptr : &page.error())) return;
    self->position = page->revision;
    self->list(page->objects, page->next);
  };
  reads_.list(std::move(request), Counters::Stored, {caller_, deliver});
}

void WatchManager::read_changes(Subscriber& subscriber) {
  subscriber.reading = true;
  workers_.read<storage::JournalPage>(
      [filter = subscriber.request.filter, after = subscriber.position, until = published_](
          storage::Snapshot& snapshot) { return snapshot.changes(filter, after, until); },
      [this, self = subscriber.shared_from_this()](const Result<storage::JournalPage>& page) {
        if (!accept(*self, page ? nullptr : &page.error())) return;
        for (const storage::PastTransaction& transaction : page->transactions) {
          if (!self->replay(transaction.changes)) return;
        }
        self->position = page->reached;
      });
}

// Whether the result of a watch's read is to be delivered. If the service has failed under the
// read, it is made again after recovery.
bool WatchManager::accept(Subscriber& subscriber, const Error* error) {
  subscriber.reading = false;
  if (error != nullptr && running_) end(subscriber, *error);
  schedule(subscriber);
  return error == nullptr && subscriber.stage != Stage::Ended;
}

void WatchManager::move(Subscriber& subscriber, Stage stage) {
  if (subscriber.stage == Stage::Ended) return;
  if (subscriber.stage == Stage::Live) {
    subscriber.position = position_of(subscriber);
    index_.remove(subscriber);
    --live_count_;
  }
  subscriber.stage = stage;
  if (stage == Stage::Live) {
    index_.add(subscriber);
    ++live_count_;
  }
  if (stage != Stage::Ended) return;
  if (subscriber.reads_whole_units) --whole_unit_readers_;
  subscribers_.erase(subscriber.id);
}

void WatchManager::end(Subscriber& subscriber, const Error& why) {
  if (subscriber.stage == Stage::Ended) return;
  move(subscriber, Stage::Ended);
  subscriber.sink->on_end(why);
}

Revision WatchManager::position_of(const Subscriber& subscriber) const {
  if (subscriber.stage != Stage::Live) return subscriber.position;
  return std::max(subscriber.position, published_);
}

// A copy, for loops whose calls to sinks may end watches.
std::vector<WatchManager::SubscriberPtr> WatchManager::everyone() const {
  std::vector<SubscriberPtr> all;
  all.reserve(subscribers_.size());
  for (const auto& entry : subscribers_) all.push_back(entry.second);
  return all;
}

void WatchManager::plan_bookmarks() {
  if (!subscribers_.empty() && !bookmark_alarm_.is_set()) bookmark_alarm_.set_in(bookmark_interval);
}

void WatchManager::send_bookmark(Subscriber& subscriber) {
  if (subscriber.stage == Stage::Ended || !subscriber.started ||
      !subscriber.sink->wants_bookmarks()) {
    return;
  }
  const Revision position = position_of(subscriber);
  if (position == subscriber.told || subscriber.sink->full()) return;
  subscriber.told = position;
  subscriber.sink->on_bookmark(position);
}

}  // namespace sluice::service
