#pragma once

#include "net/service/alarms.h"
#include "net/service/attachments.h"
#include "net/service/callers.h"
#include "net/service/claims.h"
#include "net/service/forecast_queue.h"
#include "net/service/maintenance.h"
#include "net/service/pipeline.h"
#include "net/service/reads.h"
#include "net/service/replica.h"
#include "net/service/retry_cache.h"
#include "net/service/stats/meter.h"
#include "net/service/stats/trend.h"
#include "net/service/supervisor.h"
#include "net/service/waiters.h"
#include "net/service/watch/watch_manager.h"
#include "net/service/workers.h"

namespace sluice::service {

// What a service is made of. The constructor says who tells whom.
struct Parts {
  Parts(Executor& executor, ServiceOptions options);

  // Ends its waits and blocking claims, and starts the leases of the claims attached to it.
  void turn_away(const Caller& caller, const Error& why);

  Alarms alarms;
  Callers callers;
  RetryCache retry_cache;
  Meter meter;
  Trend trend;
  Workers workers;
  Pipeline pipeline;
  Maintenance maintenance;
  Reads reads;
  ForecastQueue forecasts;
  WatchManager watches;
  Waiters waiters;
  Claims claims;
  Attachments attachments;
  Replica replica;
  Supervisor supervisor;
};

}  // namespace sluice::service
