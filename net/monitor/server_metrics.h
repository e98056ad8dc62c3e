#pragma once

#include "net/kube/door.h"
#include "net/monitor/exposition.h"
#include "net/native/door.h"
#include "net/service/service.h"

// The metrics whose number does not depend on what is stored.
namespace sluice::monitor {

void write_service_metrics(const service::Service& service, Exposition& out);
void write_door_metrics(const native::Door& native, const kube::Door& kube, Exposition& out);

}  // namespace sluice::monitor
