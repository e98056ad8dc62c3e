#pragma once

#include "tools/command/command.h"

// The scenarios. docs/benchmarks.md has the method of each.
namespace sluice::bench {

Command lifecycle_command();
Command latency_command();
Command workers_command();
Command depth_command();
Command retention_command();
Command idle_command();
Command explain_command();
Command offline_command();

// scaling.cc: the same work in a small store and in a large one.
Command backlog_command();
Command preemption_command();

// subscribers.cc: many subscribers follow the lifecycles.
Command fan_out_command();
Command queue_subscribers_command();

// kueue.cc: the two loads of Kueue's scalability test.
Command kueue_baseline_command();
Command kueue_large_scale_command();

}  // namespace sluice::bench
