#pragma once

#include <thread>

#include "net/client/client.h"
#include "tools/gate/webhook/webhook.h"

namespace sluice::gate {

// Keeps telling the webhook which namespaces have a default queue. The webhook must outlive it.
std::jthread follow_default_queues(client::Options sluice, Webhook& webhook);

}  // namespace sluice::gate
