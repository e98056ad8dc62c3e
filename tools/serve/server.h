#pragma once

#include <cstddef>
#include <limits>
#include <optional>

#include "engine/model/settings.h"
#include "net/address/address.h"
#include "net/service/memory/plan.h"
#include "storage/store.h"
#include "tools/serve/backup_schedule.h"
#include "tools/serve/group_flags.h"
#include "tools/serve/preload.h"
#include "tools/serve/security.h"

namespace sluice {

struct ServerOptions {
  storage::StoreOptions store;
  Settings settings;
  PreloadFiles preload;
  BackupFlags backups;
  std::size_t objects_max = std::numeric_limits<std::size_t>::max();
  service::MemoryPlan memory;
  Address socket;
  std::optional<Address> listen;
  std::optional<Address> http;
  std::optional<Address> metrics;
  SecurityOptions security;
  GroupFlags group;
};

// Joins the store, the service and the APIs, and serves until SIGTERM or SIGINT.
Result<> run_server(const ServerOptions& options);

}  // namespace sluice
