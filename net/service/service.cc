#include "net/service/service.h"

#include <utility>

#include "net/service/parts.h"

namespace sluice::service {
namespace {

std::function<void(const Error&)> tell_supervisor(Parts& parts) {
  return [&parts](const Error& cause) { parts.supervisor.fail(cause); };
}

Pipeline::Hooks pipeline_hooks(Parts& parts) {
  Pipeline::Hooks hooks;
  hooks.on_applied = [&parts](std::span<const Change> changes) {
    parts.waiters.observe(changes);
    parts.claims.observe(changes);
    parts.attachments.observe(changes);
    parts.trend.count(changes, parts.alarms.now().steady);
  };
  hooks.on_turn = [&parts] { parts.claims.serve(); };
  hooks.on_durable = [&parts](const std::shared_ptr<const Batch>& batch) {
    parts.watches.publish(batch);
    parts.meter.count(*batch);
    parts.maintenance.note_commit();
  };
  hooks.on_failure = tell_supervisor(parts);
  hooks.on_relief = [&parts] {
    parts.callers.announce_relief();
    parts.replica.note_relief();
  };
  return hooks;
}

}  // namespace

Parts::Parts(Executor& executor, ServiceOptions options)
    : alarms(executor),
      workers(executor, tell_supervisor(*this)),
      pipeline(executor, alarms, workers, options.group, pipeline_hooks(*this)),
      maintenance(alarms, workers, pipeline, tell_supervisor(*this)),
      reads(pipeline, workers),
      forecasts(alarms, pipeline, workers,
                [this]() -> Result<> {
                  if (supervisor.ready()) return {};
                  return tl::unexpected(supervisor.unavailable());
                }),
      watches(executor, alarms, workers, reads),
      waiters(alarms, pipeline),
      claims(alarms, pipeline),
      attachments(alarms, pipeline),
      replica(*this, options.group),
      supervisor(*this, alarms, std::move(options)) {}

void Parts::turn_away(const Caller& caller, const Error& why) {
  waiters.wait_queue().refuse(caller, why);
  claims.wait_queue().refuse(caller, why);
  attachments.detach(caller);
}

Service::Service(Executor& executor, ServiceOptions options)
    : parts_(std::make_unique<Parts>(executor, std::move(options))) {}

Service::~Service() = default;

void Service::start(Task on_ready) { parts_->supervisor.start(std::move(on_ready)); }
void Service::drain() { parts_->supervisor.drain(); }
Health Service::health() const { return parts_->supervisor.health(); }
bool Service::ready() const { return parts_->supervisor.ready(); }
bool Service::follows() const { return parts_->replica.follows(); }
Revision Service::shown() const { return parts_->pipeline.durable(); }
bool Service::congested() const { return parts_->pipeline.congested(); }
Replica& Service::replica() { return parts_->replica; }
const Meter& Service::meter() const { return parts_->meter; }

LoadStats Service::load_stats() const {
  return {parts_->pipeline.commit_age(), parts_->pipeline.backlog_bytes(),
          parts_->watches.watch_count(), parts_->watches.behind_count(),
          parts_->watches.largest_lag()};
}

void Service::set_identities(Identities identities) {
  for (const auto& caller : parts_->callers.set_identities(std::move(identities))) {
    parts_->turn_away(*caller, caller->permissions.error());
    if (caller->open && caller->options.on_revoked) caller->options.on_revoked();
  }
}

}  // namespace sluice::service
