#include "net/service/memory/residency.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/books/unit_state.h"
#include "engine/model/large_fields.h"
#include "engine/model/limits.h"

namespace sluice::service {
namespace {

// Releasing yields to requests after this many units.
constexpr std::size_t release_step_units = 512;
constexpr std::size_t fetch_bytes_max = 4 * limits::request_bytes_max;

struct Missing {
  Wanted wanted;
  ObjectPtr light;  // Null if the engine lacks the unit.
};

struct Fetched {
  std::vector<ObjectPtr> units;
  bool is_cut = false;
};

// Off the loop.
Result<Fetched> read_missing(const storage::Store& store, const std::vector<Missing>& missing) {
  Fetched fetched;
  std::size_t bytes = 0;
  for (const auto& [wanted, light] : missing) {
    Result<ObjectPtr> unit =
        light ? storage::find_whole(store, *light) : storage::find_finished(store, wanted.key);
    // A follower's store is ahead of its engine, which will soon have a version that can be found.
    if (!unit && unit.error().code == Code::Expired) continue;
    SLUICE_TRY(unit);
    if (!*unit) continue;
    if (!wanted.whole) *unit = std::make_shared<const Object>(without_large_fields(**unit));
    bytes += large_bytes_in_memory(**unit);
    if (bytes > fetch_bytes_max) return Fetched{.is_cut = true};
    fetched.units.push_back(*std::move(unit));
  }
  return fetched;
}

}  // namespace

Residency::Residency(Executor& executor, Workers& workers, Pipeline& pipeline,
                     std::size_t cache_bytes_max, Hooks hooks)
    : executor_(executor),
      workers_(workers),
      pipeline_(pipeline),
      cache_bytes_max_(cache_bytes_max),
      hooks_(std::move(hooks)) {}

void Residency::start() {
  finished_.clear();
  cached_.clear();
  deletions_.clear();
  in_use_.clear();
  cached_bytes_ = 0;
  deleted_.clear();
  for (auto& [key, pinned] : pinned_) pinned.is_known = false;
  retention_now();
  for (const Key& key : pipeline_.engine().ended_dependencies()) {
    if (const ObjectPtr unit = pipeline_.engine().find(key)) track(*unit);
  }
  pipeline_.engine().set_unloaded_filter(
      [store = workers_.store()](const Key& unit) { return may_have_finished(*store, unit); });
}

Now Residency::retention_now() {
  return clock_.read(executor_.now(),
                     pipeline_.engine().settings().keep_finished.value_or(Duration::zero()));
}

void Residency::observe(std::span<const Change> changes) {
  for (const Change& change : changes) {
    if (change.key().kind != Kind::Unit) continue;
    if (change.type == ChangeType::Deleted) {
      deleted_[change.key()] = change.revision();
      deletions_.push_back({change.key(), change.revision()});
    } else if (change.redefines() || is_finished(*change.object) || is_finished(*change.previous)) {
      track(*change.object);
    }
  }
}

void Residency::track(const Object& unit) {
  if (is_finished(unit)) return finished_.push_back({unit.key(), unit.revision});
  const std::size_t bytes = large_bytes_in_memory(unit);
  if (bytes == 0) return;
  cached_.push_back({unit.key(), unit.defined_at, bytes});
  cached_bytes_ += bytes;
}

bool Residency::has(const Wanted& wanted) const {
  if (wanted.key.kind != Kind::Unit) return true;
  const Engine& engine = pipeline_.engine();
  if (const ObjectPtr unit = engine.find(wanted.key)) return !wanted.whole || !is_light(*unit);
  const auto pinned = pinned_.find(wanted.key);
  return (pinned != pinned_.end() && pinned->second.is_known) || deleted_.contains(wanted.key) ||
         !engine.may_be_unloaded(wanted.key);
}

Residency::Pin Residency::pin(std::vector<Wanted> wanted) {
  for (const Wanted& each : wanted) ++pinned_[each.key].pins;
  return {nullptr, [self = std::weak_ptr(self_), wanted = std::move(wanted)](void*) {
            if (const auto alive = self.lock()) (*alive)->unpin(wanted);
          }};
}

Residency::Pin Residency::fetch(std::vector<Wanted> wanted, Reply<> done) {
  std::vector<Missing> missing;
  for (const Wanted& each : wanted) {
    if (has(each)) {
      pinned_[each.key].is_known = true;
    } else {
      missing.push_back({each, pipeline_.engine().find(each.key)});
    }
  }
  Pin held = pin(std::move(wanted));
  if (missing.empty()) {
    executor_.defer([done = std::move(done)] { done({}); });
    return held;
  }

  reads_ += missing.size();
  // On the commit lane, no change that is applied from now on can reach the store first.
  workers_.run<Fetched>(
      Lane::Commit, [store = workers_.store(), missing] { return read_missing(*store, missing); },
      [this, held, missing, done = std::move(done)](const Result<Fetched>& fetched) {
        if (!fetched) hooks_.on_failure(fetched.error());
        if (!fetched || !pipeline_.has_engine()) return done({});
        if (fetched->is_cut) {
          return done(fail(Code::TooLarge,
                           fmt::format("the request replaces units that hold over {} MiB; split it",
                                       fetch_bytes_max / limits::mib)));
        }
        for (const Missing& each : missing) pinned_.at(each.wanted.key).is_known = true;
        for (const ObjectPtr& unit : fetched->units) take(unit);
        pipeline_.schedule_turn();
        done({});
      });
  return held;
}

void Residency::load_page(std::function<Result<storage::FinishedPage>(const storage::Store&)> read,
                          Reply<std::optional<storage::FinishPlace>> done) {
  // A unit that changes during the read thus stays known here, and its old version is not taken.
  page_folded_ = workers_.store()->folded();
  workers_.run<storage::FinishedPage>(
      Lane::Read, [store = workers_.store(), read = std::move(read)] { return read(*store); },
      [this, done = std::move(done)](Result<storage::FinishedPage> page) {
        page_folded_.reset();
        if (!page) hooks_.on_failure(page.error());
        if (!page) return done(tl::unexpected(page.error()));
        if (pipeline_.has_engine()) {
          reads_ += page->units.size();
          for (const ObjectPtr& unit : page->units) take(unit);
          pipeline_.schedule_turn();
          release_soon();
        }
        done(std::move(page->next));
      });
}

// What the engine has learnt of the unit since the read began counts for more.
void Residency::take(const ObjectPtr& found) {
  Engine& engine = pipeline_.engine();
  const ObjectPtr held = engine.find(found->key());
  if (!held && !deleted_.contains(found->key())) {
    engine.load(found, retention_now());
    track(*found);
  } else if (held && is_light(*held) && !is_light(*found) &&
             held->metadata().created_at == found->metadata().created_at) {
    engine.replace(with_large_fields(*held, *found));
    track(*engine.find(found->key()));
  }
}

void Residency::unpin(const std::vector<Wanted>& wanted) {
  for (const Wanted& each : wanted) {
    const auto pinned = pinned_.find(each.key);
    if (--pinned->second.pins > 0) continue;
    if (!pinned->second.is_tracked && pipeline_.has_engine()) {
      if (const ObjectPtr unit = pipeline_.engine().find(each.key)) track(*unit);
    }
    pinned_.erase(pinned);
  }
  if (pipeline_.has_engine()) release_soon();
}

bool Residency::is_kept_by_pin(const Key& key) {
  const auto pinned = pinned_.find(key);
  if (pinned != pinned_.end()) pinned->second.is_tracked = false;
  return pinned != pinned_.end();
}

void Residency::note_fold() {
  for (Entry& entry : std::exchange(in_use_, {})) finished_.push_front(std::move(entry));
  release_soon();
}

void Residency::release_soon() {
  if (finished_.empty() && deletions_.empty() && cached_bytes_ <= cache_bytes_max_) return;
  if (std::exchange(release_deferred_, true)) return;
  // A pin that is dropped while the service is destroyed also leads here.
  executor_.defer([self = std::weak_ptr(self_)] {
    if (const auto alive = self.lock()) (*alive)->release();
  });
}

void Residency::release() {
  release_deferred_ = false;
  if (!pipeline_.has_engine() || workers_.store() == nullptr) return;
  const Revision folded = page_folded_.value_or(workers_.store()->folded());
  const auto is_due = [&](const std::deque<Entry>& entries) {
    return !entries.empty() && entries.front().revision <= folded;
  };
  const auto pop = [](std::deque<Entry>& entries) {
    Entry entry = std::move(entries.front());
    entries.pop_front();
    return entry;
  };
  const Now now = retention_now();
  for (std::size_t done = 0; done < release_step_units; ++done) {
    if (cached_bytes_ > cache_bytes_max_ && is_due(cached_)) {
      cached_bytes_ -= cached_.front().bytes;
      lighten(pop(cached_), folded);
    } else if (is_due(finished_)) {
      unload(pop(finished_), now);
    } else if (is_due(deletions_)) {
      const Entry deletion = pop(deletions_);
      const auto known = deleted_.find(deletion.key);
      if (known->second == deletion.revision) deleted_.erase(known);
    } else {
      return;
    }
  }
  release_soon();
}

// Here and below, a later change of the unit has an entry of its own.
void Residency::unload(Entry entry, Now now) {
  Engine& engine = pipeline_.engine();
  const ObjectPtr unit = engine.find(entry.key);
  if (!unit || unit->revision != entry.revision || is_kept_by_pin(entry.key)) return;
  const Timestamp finished = finished_at(status_of(*unit)).value();
  const std::optional<Duration> retention = engine.settings().keep_finished;
  const bool outlived = retention && finished + *retention <= now.wall;
  if (!engine.unload(*unit, outlived)) return in_use_.push_back(std::move(entry));
  if (!outlived) hooks_.on_unloaded({finished, std::move(entry.key)});
}

void Residency::lighten(const Entry& entry, Revision folded) {
  const ObjectPtr unit = pipeline_.engine().find(entry.key);
  if (!unit || unit->defined_at > folded || is_finished(*unit) ||
      large_bytes_in_memory(*unit) == 0 || is_kept_by_pin(entry.key)) {
    return;
  }
  pipeline_.engine().replace(without_large_fields(*unit));
  pipeline_.schedule_turn();
}

}  // namespace sluice::service
