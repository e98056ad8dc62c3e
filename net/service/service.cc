#include "net/service/service.h"

#include <utility>

#include "net/service/backend.h"
#include "net/service/maintenance.h"
#include "net/service/memory/expiry.h"
#include "net/service/stats/meter.h"

namespace sluice::service {

// Each is given those before it that it uses. What must reach a later one goes through a hook.
struct Service::Components {
  Components(Executor& executor, const ServiceOptions& options)
      : observer(options.observer != nullptr ? *options.observer : no_observer),
        alarms(executor),
        memory(alarms, options),
        workers(executor, report_failure()),
        pipeline(executor, alarms, workers, options.group, options.memory.plan.commit_backlog(),
                 pipeline_hooks()),
        residency(executor, workers, pipeline, options.memory.large_field_cache(),
                  {[this](const auto& place) { expiry.note_unloaded(place); }, report_failure()}),
        expiry(alarms, pipeline, residency),
        maintenance(
            alarms, workers, pipeline, options.memory.plan.unfolded(),
            [this] { residency.note_fold(); }, report_failure()),
        reads(pipeline, workers),
        forecasts(alarms, pipeline, workers, [this] { return check_ready(); }),
        watches(executor, alarms, workers, reads, options.memory.plan.watch_tail()),
        waiters(alarms, pipeline),
        claims(alarms, pipeline),
        attachments(alarms, pipeline),
        supervisor(alarms, workers, pipeline, maintenance, watches, meter, memory,
                   supervisor_hooks(), options),
        replica(alarms, workers, pipeline, residency, supervisor, options.group),
        keyed_writes(pipeline, workers, supervisor),
        searches(executor, pipeline, workers, [this] { return check_ready(); }),
        backups(executor, pipeline, workers, observer, options.memory) {}

  std::function<void(const Error&)> report_failure() {
    return [this](const Error& cause) { supervisor.fail(cause); };
  }

  Result<> check_ready() const {
    if (supervisor.ready()) return {};
    return tl::unexpected(supervisor.unavailable());
  }

  Pipeline::Hooks pipeline_hooks() {
    Pipeline::Hooks hooks;
    hooks.on_applied = [this](std::span<const Change> changes) {
      memory.observe(changes);
      residency.observe(changes);
      expiry.observe(changes);
      waiters.observe(changes);
      claims.observe(changes);
      attachments.observe(changes);
      trend.count(changes, alarms.now().steady);
    };
    hooks.on_recorded = [this](const storage::Origin& origin, std::span<const Change> changes) {
      keyed_writes.note(origin, changes.back().revision());
      observer.on_recorded(origin, changes);
    };
    hooks.on_turn = [this] { claims.serve(); };
    hooks.on_durable = [this](const std::shared_ptr<const Batch>& batch) {
      watches.publish(batch);
      meter.count(*batch);
      observer.on_durable(batch->commit.last());
      maintenance.note_commit();
    };
    hooks.on_failure = report_failure();
    hooks.publishes_whole_units = [this] { return watches.has_reader_of_whole_units(); };
    hooks.on_relief = [this] {
      callers.announce_relief();
      replica.note_relief();
    };
    return hooks;
  }

  Supervisor::Hooks supervisor_hooks() {
    Supervisor::Hooks hooks;
    hooks.on_loaded = [this] {
      observer.on_loaded();
      residency.start();
      trend.start(alarms.now().steady);
      keyed_writes.forget();
      replica.start();
    };
    hooks.leave_group = [this] { replica.stop(); };
    hooks.refuse_waits = [this](const Error& why) {
      callers.refuse_put_off(why);
      waiters.wait_queue().refuse_all(why);
      claims.wait_queue().refuse_all(why);
    };
    hooks.on_recovered = [this] { look_again(); };
    hooks.on_deciding = [this](bool deciding) { deciding ? expiry.start() : expiry.stop(); };
    return hooks;
  }

  // A recovery may have found changes that were never observed, and has loaded no finished unit.
  void look_again() {
    std::vector<Wanted> awaited;
    for (const Key& key : waiters.wait_queue().keys()) awaited.push_back({key});
    for (const Key& key : claims.wait_queue().keys()) awaited.push_back({key});
    const auto pin = std::make_shared<Residency::Pin>();
    *pin = residency.fetch(std::move(awaited), [this, pin](const Result<>&) {
      if (!supervisor.ready()) return;
      waiters.look_again();
      claims.look_again();
    });
  }

  Observer no_observer;
  Observer& observer;
  Alarms alarms;
  Callers callers;
  RetryCache retry_cache;
  Meter meter;
  Trend trend;
  MemoryGuard memory;
  Workers workers;
  Pipeline pipeline;
  Residency residency;
  Expiry expiry;
  Maintenance maintenance;
  Reads reads;
  ForecastQueue forecasts;
  WatchManager watches;
  Waiters waiters;
  Claims claims;
  Attachments attachments;
  Supervisor supervisor;
  Replica replica;
  KeyedWrites keyed_writes;
  Searches searches;
  Backups backups;
  Backend backend{alarms,     callers, retry_cache,  trend,    memory,  workers, pipeline,
                  residency,  reads,   forecasts,    watches,  waiters, claims,  attachments,
                  supervisor, replica, keyed_writes, searches, backups, observer};
};

Service::Service(Executor& executor, const ServiceOptions& options)
    : components_(std::make_unique<Components>(executor, options)) {}

Service::~Service() = default;

void Service::start(Task on_ready) { components_->supervisor.start(std::move(on_ready)); }
void Service::drain() { components_->supervisor.drain(); }
const NodeState& Service::state() const { return components_->supervisor.state(); }
Health Service::health() const { return components_->supervisor.health(); }
bool Service::ready() const { return components_->supervisor.ready(); }
bool Service::congested() const { return components_->pipeline.congested(); }
Replica& Service::replica() { return components_->replica; }
Backups& Service::backups() { return components_->backups; }
Observer& Service::observer() { return components_->observer; }
const Meter& Service::meter() const { return components_->meter; }
Backend& Service::backend() { return components_->backend; }

Destination Service::route(const Need& need) const {
  return service::route(need, state().role(), ready(), components_->pipeline.durable());
}

MemoryStats Service::memory_stats() const {
  MemoryStats stats = components_->memory.stats();
  stats.cached_bytes = components_->residency.cached_bytes();
  stats.unit_reads = components_->residency.reads() + components_->pipeline.reads();
  return stats;
}

LoadStats Service::load_stats() const {
  const Pipeline& pipeline = components_->pipeline;
  const WatchManager& watches = components_->watches;
  return {pipeline.commit_age(), pipeline.backlog_bytes(), watches.watch_count(),
          watches.behind_count(), watches.largest_lag()};
}

void Service::set_identities(Identities identities) {
  for (const auto& caller : components_->callers.set_identities(std::move(identities))) {
    backend().turn_away(*caller, caller->permissions.error());
    if (caller->open && caller->options.on_revoked) caller->options.on_revoked();
  }
}

}  // namespace sluice::service
