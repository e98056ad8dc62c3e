#include "tools/bench/heavy/scenarios.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "engine/model/annotations.h"
#include "tools/bench/harness/scenario.h"
#include "tools/bench/heavy/unit_events.h"
#include "tools/bench/scenarios/kueue.h"

namespace sluice::bench {
namespace {

using MakeOperation = std::function<Operation(std::size_t index)>;

constexpr std::string_view class_name = "changing";

List<ResourceQuota> cores(std::size_t count) { return {{"cpu", {std::to_string(count)}}}; }

Operation cohort_member(const Text& name, const List<ResourceQuota>& quotas,
                        ClusterQueueSpec spec = {}, const List<Text>& flavors = {queue_name}) {
  spec.cohort_name = heavy_cohort;
  return cluster_queue_creation(name, quotas, std::move(spec), flavors);
}

Operation class_of_value(std::int32_t value) {
  const Key key{Kind::WorkloadPriorityClass, {}, class_name};
  return {key, op::Apply{definition_of(key, PriorityClassSpec{.value = value})}};
}

Box<Definition> one_core_unit(std::size_t index, const Text& queue, std::int32_t priority = 0) {
  Box<Definition> unit = small_unit(index, {whole("cpu", 1)}, priority);
  spec_of(unit).queue_name = queue;
  return unit;
}

Box<Definition> unit_of_class(std::size_t index, const Text& queue) {
  Box<Definition> unit = one_core_unit(index, queue);
  spec_of(unit).priority.reset();
  spec_of(unit).priority_class_ref = PriorityClassRef{.name = class_name};
  return unit;
}

Transaction transaction_from(std::size_t first, std::size_t end, const MakeOperation& make) {
  Transaction transaction;
  for (std::size_t index = first; index < end; ++index) {
    transaction.operations.push_back(make(index));
  }
  return transaction;
}

// One small transaction at a time, so that the requests alone do not hold up the loop.
Result<> perform_all(Trial& trial, std::size_t count, const MakeOperation& make) {
  constexpr std::size_t batch_size = 100;
  for (std::size_t first = 0; first < count; first += batch_size) {
    SLUICE_TRY(trial.client().transact(
        transaction_from(first, std::min(count, first + batch_size), make)));
  }
  return {};
}

// For twice as many indexes as queues: each cluster queue, and then its local queue.
MakeOperation queue_pairs(const List<ResourceQuota>& quotas, const ClusterQueueSpec& spec = {},
                          const List<Text>& flavors = {queue_name}) {
  return [=](std::size_t index) {
    const Text name = numbered_queue(index / 2);
    return index % 2 == 0 ? cohort_member(name, quotas, spec, flavors)
                          : local_queue_creation(name, name);
  };
}

// One cluster queue, with the local queues q0, q1 and so on.
Result<> create_shared_queue(Trial& trial, const List<ResourceQuota>& quotas,
                             std::size_t local_queues, const ClusterQueueSpec& spec = {}) {
  SLUICE_TRY(trial.client().perform(cohort_member(queue_name, quotas, spec)));
  return perform_all(trial, local_queues, [](std::size_t index) {
    return local_queue_creation(numbered_queue(index), queue_name);
  });
}

Result<> play_reclaim(Trial& trial) {
  client::Client& client = trial.client();
  const std::size_t pairs = trial.size() / 2;
  const std::size_t running = 8 * pairs;
  const std::size_t waiting = 4 * pairs;
  const ClusterQueueSpec spec{
      .preemption = {.reclaim_within_cohort = PreemptionPolicy::LowerPriority},
      .queueing_strategy = QueueingStrategy::StrictFIFO};
  UnitEvents events(client);
  SLUICE_TRY(client.perform(class_of_value(0)));
  SLUICE_TRY(perform_all(trial, 4 * pairs, queue_pairs(cores(4), spec)));
  SLUICE_TRY(load_units(client, running, [](std::size_t index) {
    return one_core_unit(index, numbered_queue(index / 8 * 2));
  }));
  SLUICE_TRY(events.await(Cause::Admitted, running));
  SLUICE_TRY(load_units(client, waiting, [&](std::size_t index) {
    return unit_of_class(running + index, numbered_queue(index / 4 * 2 + 1));
  }));

  const auto work = [&]() -> Result<> {
    SLUICE_TRY(client.perform(class_of_value(100)));
    return events.await(Cause::Admitted, running + waiting);
  };
  SLUICE_TRY(trial.measure(work, waiting));
  for (std::size_t queue = 0; queue < 2 * pairs; ++queue) {
    SLUICE_TRY(expect_queue(client, queue % 2 == 0 ? 4 : 0, 4, numbered_queue(queue)));
  }
  return events.await(Cause::Preempted, waiting);
}

// The queue is full, and one transaction brings preemptors that need one victim each.
Result<> preempt_in_full_queue(Trial& trial, std::size_t preemptors, std::size_t local_queues,
                               ClusterQueueSpec spec) {
  const std::size_t running = trial.size();
  const auto unit = [&](std::size_t index) {
    return one_core_unit(index, numbered_queue(index % local_queues), index < running ? 0 : 1);
  };
  spec.preemption.within_cluster_queue = PreemptionPolicy::LowerPriority;
  UnitEvents events(trial.client());
  SLUICE_TRY(create_shared_queue(trial, cores(running), local_queues, spec));
  SLUICE_TRY(load_units(trial.client(), running, unit));
  SLUICE_TRY(events.await(Cause::Admitted, running));

  Transaction file = transaction_from(running, running + preemptors,
                                      [&](std::size_t index) { return creation(unit(index)); });
  const auto work = [&]() -> Result<> {
    if (preemptors == running) {
      SLUICE_TRY(trial.transact_large(std::move(file)));
    } else {
      SLUICE_TRY(trial.client().transact(std::move(file)));
    }
    return events.await(Cause::Admitted, running + preemptors);
  };
  SLUICE_TRY(trial.measure(work, preemptors));
  SLUICE_TRY(expect_queue(trial.client(), preemptors, running));
  return events.await(Cause::Preempted, preemptors);
}

Result<> play_usage_preemption(Trial& trial) {
  return preempt_in_full_queue(
      trial, std::max<std::size_t>(trial.size() / 50, 1), 10,
      {.admission_scope = AdmissionScope{AdmissionMode::UsageBasedAdmissionFairSharing}});
}

Result<> play_preemptors(Trial& trial) { return preempt_in_full_queue(trial, trial.size(), 1, {}); }

Result<> play_many_queues(Trial& trial) {
  const std::size_t queues = trial.size();
  UnitEvents events(trial.client());
  Transaction file = transaction_from(0, 2 * queues, queue_pairs(cores(1)));
  // It fits only if every queue lends its core.
  Box<Definition> unit = small_unit(0, {whole("cpu", queues)});
  spec_of(unit).queue_name = numbered_queue(queues - 1);
  const auto work = [&]() -> Result<> {
    SLUICE_TRY(trial.transact_large(std::move(file)));
    SLUICE_TRY(trial.client().perform(creation(unit)));
    return events.await(Cause::Admitted, 1);
  };
  return trial.measure(work, queues);
}

Result<> play_flavors(Trial& trial) {
  constexpr std::size_t flavor_count = 64;
  const std::size_t queues = trial.size();
  const std::size_t units = queues * flavor_count;
  List<Text> flavors;
  while (flavors.size() < flavor_count) flavors.push_back(fmt::format("f{}", flavors.size()));
  UnitEvents events(trial.client());
  SLUICE_TRY(perform_all(trial, flavor_count,
                         [&](std::size_t index) { return flavor_creation(flavors[index]); }));
  SLUICE_TRY(perform_all(trial, 2 * queues, queue_pairs(cores(1), {}, flavors)));
  const auto work = [&]() -> Result<> {
    SLUICE_TRY(perform_all(trial, units, [&](std::size_t index) {
      return creation(one_core_unit(index, numbered_queue(index % queues)));
    }));
    return events.await(Cause::Admitted, units);
  };
  return trial.measure(work, units);
}

Result<> play_local_queues(Trial& trial) {
  const std::size_t queues = trial.size();
  UnitEvents events(trial.client());
  SLUICE_TRY(create_shared_queue(trial, cores(1), queues));
  SLUICE_TRY(load_units(trial.client(), queues, [](std::size_t index) {
    return one_core_unit(index, numbered_queue(index));
  }));
  SLUICE_TRY(events.await(Cause::Admitted, 1));
  const Operation larger = cohort_member(queue_name, cores(queues));
  const auto work = [&]() -> Result<> {
    const op::Apply edit{std::get<op::Create>(larger.action).definition};
    SLUICE_TRY(trial.client().perform({larger.key, edit}));
    return events.await(Cause::Admitted, queues);
  };
  return trial.measure(work, queues);
}

// An open loop, which keeps its rate whatever the server does.
Result<> finish_at_rate(client::Client& client, std::size_t units, std::size_t per_second) {
  FirstError calls;
  const Stopwatch clock;
  for (std::size_t sent = 0; calls.result && calls.replies < units;) {
    const auto due = static_cast<std::size_t>(clock.seconds() * static_cast<double>(per_second));
    for (; sent < units && sent <= due; ++sent) {
      client.send(transaction_of({unit_key(sent), op::Finish{}}), calls.on_reply());
    }
    client.poll(std::chrono::milliseconds(1));
  }
  return calls.result;
}

// One unit holds half of each resource. Every other needs more than half of one and little of the
// rest, so no single resource rules them all out. Meanwhile the units of a sibling finish.
Result<> churn_beside_backlog(Trial& trial, std::size_t finishes_per_second) {
  constexpr std::array resources{"cpu", "memory", "nvidia.com/gpu"};
  constexpr std::size_t half = 50;
  constexpr std::size_t churn_seconds = 3;
  constexpr std::string_view sibling = "sibling";
  client::Client& client = trial.client();
  const std::size_t finishes = trial.scaled(churn_seconds * finishes_per_second);
  const auto large_unit = [&](std::size_t index, const auto& amount_of) {
    Decimals requests;
    for (std::size_t r = 0; r < resources.size(); ++r) {
      requests.push_back(whole(resources.at(r), amount_of(r)));
    }
    Box<Definition> unit = small_unit(finishes + index, requests);
    spec_of(unit).queue_name = numbered_queue(0);
    return unit;
  };

  List<ResourceQuota> quotas;
  for (const char* resource : resources) quotas.push_back({resource, {std::to_string(2 * half)}});
  SLUICE_TRY(create_shared_queue(trial, quotas, 1));
  SLUICE_TRY(client.transact(
      {{flavor_creation(sibling), cohort_member(sibling, cores(finishes + 1), {}, {sibling}),
        local_queue_creation(sibling, sibling)}}));
  SLUICE_TRY(load_units(client, finishes,
                        [&](std::size_t index) { return one_core_unit(index, sibling); }));
  SLUICE_TRY(client.call(api::Wait{unit_key(finishes - 1), Phase::Admitted}));
  SLUICE_TRY(client.perform(creation(large_unit(0, [&](std::size_t) { return half; }))));
  SLUICE_TRY(load_units(client, trial.size(), [&](std::size_t index) {
    return large_unit(index + 1, [&](std::size_t r) {
      return 1 + (r == index % resources.size() ? half + index / resources.size() % half : 0);
    });
  }));

  SLUICE_TRY(trial.measure([&] { return finish_at_rate(client, finishes, finishes_per_second); },
                           finishes));
  SLUICE_TRY(expect_queue(client, 0, 0, sibling));
  return expect_queue(client, trial.size(), 1);
}

Result<> play_backlog(Trial& trial) { return churn_beside_backlog(trial, 100); }
Result<> play_fair_backlog(Trial& trial) { return churn_beside_backlog(trial, 5); }

Result<> play_priority_class(Trial& trial) {
  client::Client& client = trial.client();
  UnitEvents events(client);
  SLUICE_TRY(client.perform(class_of_value(0)));
  SLUICE_TRY(create_shared_queue(trial, cores(1), 1));
  SLUICE_TRY(load_units(client, trial.size(),
                        [](std::size_t index) { return unit_of_class(index, numbered_queue(0)); }));
  SLUICE_TRY(events.await(Cause::Created, trial.size()));
  const auto work = [&]() -> Result<> {
    SLUICE_TRY(client.perform(class_of_value(100)));
    return events.await(Cause::Reprioritized, trial.size());
  };
  SLUICE_TRY(trial.measure(work, trial.size()));
  return expect_queue(client, trial.size() - 1, 1);
}

Result<> play_positions(Trial& trial) {
  client::Client& client = trial.client();
  const Key full{Kind::LocalQueue, default_namespace, numbered_queue(0)};
  const Key empty{Kind::LocalQueue, default_namespace, numbered_queue(1)};
  SLUICE_TRY(create_shared_queue(trial, cores(1), 2));
  SLUICE_TRY(load_units(client, trial.size() + 1,
                        [&](std::size_t index) { return one_core_unit(index, full.name); }));
  return trial.measure([&]() -> Result<> {
    for (std::size_t round = 0; round < trial.scaled(100); ++round) {
      const auto none = client.call(api::Positions{empty, 0, 1});
      SLUICE_TRY(none);
      SLUICE_TRY(expect_count("units wait in the empty queue", none->size(), 0));
    }
    for (std::size_t offset = 0;;) {
      const auto page = client.call(api::Positions{full, offset});
      SLUICE_TRY(page);
      if (page->empty()) return expect_count("positions", offset, trial.size());
      SLUICE_TRY(expect_count("units are ahead of a page", page->front().in_local_queue, offset));
      offset += page->size();
    }
  });
}

Result<> play_watches(Trial& trial) {
  client::Client& client = trial.client();
  const std::size_t watches = trial.size();
  const std::size_t units = trial.scaled(20'000);
  const auto team = [&](std::size_t index) {
    return Labels{{"team", std::to_string(index % std::max<std::size_t>(watches, 1))}};
  };
  SLUICE_TRY(create_shared_queue(trial, cores(1), 1));

  FirstError ended;
  std::size_t started = 0;
  std::size_t created = 0;
  const client::WatchHandlers handlers{.on_start = [&](Revision) { ++started; },
                                       .on_events =
                                           [&](std::span<const client::Event> events) {
                                             created += std::ranges::count(events, Cause::Created,
                                                                           &client::Event::cause);
                                           },
                                       .on_end = [&](const Error& why) { ended.note(why); }};
  for (std::size_t index = 0; index < watches; ++index) {
    client.watch({.filter = {.kind = Kind::Unit, .labels = {team(index)}}}, handlers);
  }
  while (ended.result && started < watches) client.poll();
  SLUICE_TRY(ended.result);

  const std::size_t due = watches == 0 ? 0 : units;
  const auto work = [&]() -> Result<> {
    SLUICE_TRY(perform_all(trial, units, [&](std::size_t index) {
      Box<Definition> unit = one_core_unit(index, numbered_queue(0));
      unit.edit().metadata.labels = team(index);
      return creation(std::move(unit));
    }));
    while (ended.result && created < due) client.poll();
    return ended.result;
  };
  SLUICE_TRY(trial.measure(work, units));
  SLUICE_TRY(expect_queue(client, units - 1, 1));
  return expect_count("creations reached a watch", created, due);
}

Result<> play_kueue(Trial& trial) {
  KueueLoad load = kueue_large_scale_load();
  load.queues_per_cohort = std::max<std::size_t>(trial.size() / load.cohorts, 1);
  load.speedup = trial.divisor();
  SLUICE_TRY(create_kueue_queues(trial.client(), load));
  Report unused;
  return trial.measure([&] { return play_kueue_load(trial.client(), load, unused); }, load.units());
}

// Every queue is full and has a backlog, so each finish admits exactly one unit.
Result<> play_finishes(Trial& trial) {
  client::Client& client = trial.client();
  const std::size_t queues = trial.size();
  const std::size_t finishes = trial.scaled(2000);
  const auto unit = [&](std::size_t index) {
    return one_core_unit(index, numbered_queue(index % queues));
  };
  UnitEvents events(client);
  SLUICE_TRY(perform_all(trial, 2 * queues, queue_pairs(cores(1))));
  SLUICE_TRY(load_units(client, queues, unit));
  SLUICE_TRY(events.await(Cause::Admitted, queues));
  SLUICE_TRY(load_units(client, finishes + queues,
                        [&](std::size_t index) { return unit(queues + index); }));
  const auto work = [&]() -> Result<> {
    for (std::size_t done = 1; done <= finishes; ++done) {
      SLUICE_TRY(client.perform({events.take_oldest_admitted(), op::Finish{}}));
      SLUICE_TRY(events.await(Cause::Admitted, queues + done));
    }
    return {};
  };
  return trial.measure(work, finishes);
}

Result<> turn_on_backfill(Trial& trial) {
  const Key key{Kind::Cohort, {}, heavy_cohort};
  Box<Definition> cohort = definition_of(key, CohortSpec{});
  set_label(cohort.edit().metadata.annotations, annotation::backfill,
            annotation::backfill_shortest);
  SLUICE_TRY(trial.client().perform({key, op::Apply{cohort}}));
  return {};
}

Result<> play_backfill_finishes(Trial& trial) {
  return turn_on_backfill(trial).and_then([&] { return play_finishes(trial); });
}

// No two units have the same time limit. One core is free, but those that wait would outlast the
// plan of a unit that needs all cores.
Result<> play_backfill(Trial& trial) {
  constexpr std::size_t hour = 3600;
  client::Client& client = trial.client();
  const std::size_t waiting = trial.size();
  const std::size_t running = std::max<std::size_t>(waiting / 10, 2);
  const std::size_t passing = trial.scaled(1000);
  const std::size_t wide = running + waiting;
  const auto limited_unit = [](std::size_t index, std::size_t seconds) {
    Box<Definition> unit = one_core_unit(index, numbered_queue(0));
    spec_of(unit).maximum_execution_time_seconds = static_cast<std::int32_t>(seconds);
    return unit;
  };
  UnitEvents events(client);
  SLUICE_TRY(turn_on_backfill(trial));
  SLUICE_TRY(create_shared_queue(trial, cores(running), 1));
  SLUICE_TRY(load_units(client, wide, [&](std::size_t index) {
    return limited_unit(index, (index < running ? hour : 2 * hour) + index);
  }));
  SLUICE_TRY(events.await(Cause::Admitted, running));

  Box<Definition> wide_unit = small_unit(wide, {whole("cpu", running)}, 1);
  spec_of(wide_unit).queue_name = numbered_queue(0);
  const auto work = [&]() -> Result<> {
    SLUICE_TRY(client.perform(creation(wide_unit)));
    SLUICE_TRY(client.perform({unit_key(0), op::Finish{}}));
    for (std::size_t done = 1; done <= passing; ++done) {
      SLUICE_TRY(client.perform(creation(limited_unit(wide + done, hour / 2))));
      SLUICE_TRY(events.await(Cause::Admitted, running + done));
      SLUICE_TRY(client.perform({unit_key(wide + done), op::Finish{}}));
    }
    return {};
  };
  SLUICE_TRY(trial.measure(work, passing));
  return expect_queue(client, waiting + 1, running - 1);
}

}  // namespace

const std::vector<HeavyScenario>& heavy_scenarios() {
  static const std::vector<HeavyScenario> all{
      {"reclaim", "queues", {100, 1000}, play_reclaim},
      {"usage-preemption",
       "running",
       {1000, 10'000},
       play_usage_preemption,
       {"--usage-half-life=1h"}},
      {"many-queues", "queues", {300, 3000}, play_many_queues},
      {"preemptors", "preemptors", {1000, 10'000}, play_preemptors},
      {"flavors", "queues", {10, 100}, play_flavors},
      {"local-queues", "queues", {500, 5000}, play_local_queues},
      {"backlog", "waiting", {10'000, 100'000}, play_backlog},
      {"fair-backlog", "waiting", {1000, 10'000}, play_fair_backlog, {"--fair-sharing"}},
      {"backfill", "waiting", {10'000, 100'000}, play_backfill},
      {"priority-class", "units", {10'000, 100'000}, play_priority_class},
      {"positions", "waiting", {10'000, 100'000}, play_positions},
      {"watches", "watches", {0, 500, 5000}, play_watches},
      {"kueue", "queues", {100, 1000}, play_kueue},
      {"finish", "queues", {10, 1000}, play_finishes, {}, /*has_bystander=*/false},
      {"fair-finish",
       "queues",
       {10, 1000},
       play_finishes,
       {"--fair-sharing"},
       /*has_bystander=*/false},
      {"backfill-finish",
       "queues",
       {10, 1000},
       play_backfill_finishes,
       {},
       /*has_bystander=*/false},
      {.name = "group",
       .counted = "queues",
       .sizes = {1000},
       .play = play_reclaim,
       .in_group = true},
  };
  return all;
}

}  // namespace sluice::bench
