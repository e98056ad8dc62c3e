#pragma once

#include <string>

#include "net/address/address.h"
#include "tools/bench/scenarios/kueue.h"

// Kueue's loads over the Kubernetes API, with the requests that its scalability runner sends.
namespace sluice::bench {

// Of a cluster queue, its local queue and their namespace: "cq-0-17-cohort-3".
std::string runner_queue_name(const KueueLoad& load, std::size_t queue);

Result<> create_kueue_queues_over_http(const Address& address, const KueueLoad& load);
// Fails as play_kueue_load() does.
Result<> play_kueue_load_over_http(const Address& address, const KueueLoad& load, Report& report);

}  // namespace sluice::bench
