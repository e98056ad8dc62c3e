#include "tools/bench/scenarios/kueue_http.h"

#include <fmt/core.h>

#include <cmath>
#include <deque>
#include <optional>
#include <unordered_map>
#include <utility>

#include "engine/model/syntax.h"
#include "tools/bench/harness/kube_client.h"
#include "tools/bench/scenarios/kueue_play.h"

namespace sluice::bench {
namespace {

using codec::Json;

// Requests at a time. The runner has a generator for each class in each queue, and five
// reconcilers.
constexpr std::size_t runner_creates_max = 128;
constexpr std::size_t runner_applies_max = 5;

constexpr std::string_view runner_label = "kueue.x-k8s.io/performance-scheduler";
constexpr std::string_view kueue_version = R"("apiVersion":"kueue.x-k8s.io/v1beta2")";
constexpr std::string_view empty_queue_status =
    R"("status":{"pendingWorkloads":0,"reservingWorkloads":0,"admittedWorkloads":0})";

std::string cluster_queue_body(std::string_view name, std::size_t cohort) {
  return fmt::format(
      R"({{"kind":"ClusterQueue",{0},"metadata":{{"name":"{1}","labels":{{"{2}-class":"cq",)"
      R"("{2}-cleanup":"true"}}}},"spec":{{"resourceGroups":[{{"coveredResources":["cpu"],)"
      R"("flavors":[{{"name":"rf","resources":[{{"name":"cpu","nominalQuota":"{3}",)"
      R"("borrowingLimit":"{4}"}}]}}]}}],"cohortName":"cohort-{5}",)"
      R"("queueingStrategy":"BestEffortFIFO","namespaceSelector":{{}},"flavorFungibility":)"
      R"({{"whenCanBorrow":"MayStopSearch","whenCanPreempt":"TryNextFlavor"}},"preemption":)"
      R"({{"reclaimWithinCohort":"Any","withinClusterQueue":"LowerPriority"}}}},{6}}})",
      kueue_version, name, runner_label, KueueLoad::nominal_cores, KueueLoad::borrowable_cores,
      cohort, empty_queue_status);
}

// The name ends in the unit's index.
std::string workload_body(std::size_t index, const UnitClass& type, std::string_view queue,
                          double run_seconds) {
  return fmt::format(
      R"({{"kind":"Workload",{0},"metadata":{{"name":"{1}-0-{2}","namespace":"{3}","labels":)"
      R"({{"{4}-class":"{1}","{4}-running-ms":"{5}"}}}},"spec":{{"podSets":[{{"name":"main",)"
      R"("template":{{"metadata":{{}},"spec":{{"containers":[{{"name":"c","resources":)"
      R"({{"requests":{{"cpu":"{6}"}}}}}}],"restartPolicy":"Never"}}}},"count":1}}],)"
      R"("queueName":"{3}","priority":{7}}},"status":{{}}}})",
      kueue_version, type.name, index, queue, runner_label, std::lround(run_seconds * 1000),
      type.cores, type.priority);
}

Json new_condition(const Json& unit, std::string_view type, std::string_view status,
                   std::string_view reason, std::string_view message) {
  return Json::object({{"type", Json::string(type)},
                       {"status", Json::string(status)},
                       {"observedGeneration", unit["metadata"]["generation"]},
                       {"lastTransitionTime", Json::string(timestamp_of_now())},
                       {"reason", Json::string(reason)},
                       {"message", Json::string(message)}});
}

Json finished_status(const Json& unit) {
  return Json::object({{"conditions", Json::array({new_condition(unit, condition::finished, "True",
                                                                 "ByTest", "By test runner")})}});
}

// All that the admission's manager owns, without the admission itself.
Json released_status(const Json& unit) {
  List<Json> conditions{new_condition(unit, condition::quota_reserved, "False", "Pending",
                                      "Evicted by the test runner"),
                        new_condition(unit, condition::admitted, "False", "NoReservation",
                                      "The workload has no reservation")};
  for (const std::string_view type :
       {condition::evicted, condition::preempted, condition::requeued}) {
    if (const Json* kept = find_condition(unit, type)) conditions.push_back(*kept);
  }
  const Json& before = unit["status"];
  constexpr std::string_view run_time = "accumulatedPastExecutionTimeSeconds";
  Json status =
      Json::object({{"conditions", Json::array(std::move(conditions))},
                    {run_time, Json::integer(before[run_time].to_integer().value_or(0))}});
  if (const Json* counts = before.find("schedulingStats")) status.set("schedulingStats", *counts);
  return status;
}

// The resourceVersion is a precondition.
std::string status_apply_body(const Json& unit, Json status) {
  Json metadata = Json::object();
  for (const char* name : {"name", "namespace", "uid", "resourceVersion", "generation", "labels"}) {
    metadata.set(name, unit["metadata"][name]);
  }
  return to_string(Json::object({{"kind", unit["kind"]},
                                 {"apiVersion", unit["apiVersion"]},
                                 {"metadata", std::move(metadata)},
                                 {"spec", Json::object({{"podSets", Json()}})},
                                 {"status", std::move(status)}}));
}

class RunnerDriver {
 public:
  RunnerDriver(const Address& address, const KueueLoad& load) : client_(address), load_(load) {}

  Result<> run(Report& report) {
    std::size_t queue_changes = 0;
    SLUICE_TRY(client_.watch(fmt::format("{}/clusterqueues", kueue_api),
                             [&](const Text& type, const Json& /*queue*/) {
                               if (type == "MODIFIED") ++queue_changes;
                               return Result<>();
                             }));
    SLUICE_TRY(client_.watch(fmt::format("{}/workloads", kueue_api),
                             [this](const Text&, const Json& unit) { return follow(unit); }));
    play_.emplace(load_);
    while (!play_->is_over() || client_.unanswered() > 0) {
      SLUICE_TRY(send_due());
      SLUICE_TRY(client_.poll(play_->time_until_due()));
    }
    play_->report_to(report);
    report.count("queueEvents", "changes of cluster queues seen",
                 static_cast<double>(queue_changes));
    report.count("conflicts", "status applies that met a conflict",
                 static_cast<double>(conflicts_));
    return {};
  }

 private:
  // A unit that holds quota, as the watch last showed it.
  struct Holder {
    Json object;
    bool is_evicted = false;
    bool awaits_change = false;  // An apply has met a version that the watch has yet to show.

    const Text& version() const { return object["metadata"]["resourceVersion"].text(); }
  };

  Result<> send_due() {
    for (const KueuePlay::Request& request : play_->take_due()) {
      (request.type == KueuePlay::Request::Type::Submit ? to_create_ : to_stop_)
          .push_back(request.index);
    }
    for (; !to_stop_.empty() && applies_ < runner_applies_max; to_stop_.pop_front()) {
      SLUICE_TRY(stop(to_stop_.front()));
    }
    for (; !to_create_.empty() && client_.unanswered() - applies_ < runner_creates_max;
         to_create_.pop_front()) {
      const KueuePlay::Unit& unit = play_->unit(to_create_.front());
      const std::string queue = runner_queue_name(load_, unit.queue);
      SLUICE_TRY(client_.create(fmt::format("{}/namespaces/{}/workloads", kueue_api, queue),
                                workload_body(to_create_.front(), *unit.type, queue,
                                              load_.scaled(unit.type->run_seconds))));
    }
    return {};
  }

  // A unit that was evicted before its finish got through is released, and starts over.
  Result<> stop(std::size_t index) {
    const Holder& holder = holders_.at(index);
    const Json& unit = holder.object;
    ++applies_;
    return client_.apply_status(
        fmt::format("{}/namespaces/{}/workloads/{}", kueue_api,
                    std::string_view(unit["metadata"]["namespace"].text()),
                    std::string_view(unit["metadata"]["name"].text())),
        holder.is_evicted ? "kueue-admission" : "kueue-job-controller-Finished",
        status_apply_body(unit, holder.is_evicted ? released_status(unit) : finished_status(unit)),
        [this, index, version = holder.version()](const http::Message& reply) {
          --applies_;
          if (reply.status != 409) return KubeClient::expect_ok(reply);
          retry_after(version, index);
          return Result<>();
        });
  }

  void retry_after(const Text& version, std::size_t index) {
    ++conflicts_;
    Holder& holder = holders_.at(index);
    holder.awaits_change = holder.version() == version;
    if (!holder.awaits_change) to_stop_.push_back(index);
  }

  // A watch has no causes, so they are told from the conditions.
  Result<> follow(const Json& unit) {
    const std::string_view name = unit["metadata"]["name"].text();
    const auto index = parse_integer(name.substr(name.rfind('-') + 1));
    const auto version = parse_integer(unit["metadata"]["resourceVersion"].text());
    if (!play_ || !index || !version) return fail(Code::Invalid, "the watch shows a strange unit");
    const auto tell = [&](Cause cause) {
      return play_->follow(*index, cause, static_cast<Revision>(*version));
    };

    if (has_true_condition(unit, condition::finished)) {
      holders_.erase(*index);
      return tell(Cause::Finished);
    }
    if (!has_true_condition(unit, condition::admitted)) {
      return holders_.erase(*index) == 0 ? Result<>() : tell(Cause::Released);
    }
    const auto [found, is_new] = holders_.try_emplace(*index);
    Holder& holder = found->second;
    holder.object = unit;
    if (std::exchange(holder.awaits_change, false)) to_stop_.push_back(*index);
    if (is_new) return tell(Cause::Admitted);
    if (holder.is_evicted || !has_true_condition(unit, condition::evicted)) return {};
    holder.is_evicted = true;
    return tell(Cause::Preempted);
  }

  KubeClient client_;
  const KueueLoad& load_;
  std::optional<KueuePlay> play_;  // Once the watches are in place.
  std::unordered_map<std::size_t, Holder> holders_;
  std::deque<std::size_t> to_create_;
  std::deque<std::size_t> to_stop_;
  std::size_t applies_ = 0;  // Unanswered.
  std::size_t conflicts_ = 0;
};

}  // namespace

std::string runner_queue_name(const KueueLoad& load, std::size_t queue) {
  return fmt::format("cq-0-{}-cohort-{}", queue % load.queues_per_cohort,
                     queue / load.queues_per_cohort);
}

Result<> create_kueue_queues_over_http(const Address& address, const KueueLoad& load) {
  KubeClient client(address);
  const auto for_each_queue = [&](const auto& create) -> Result<> {
    for (std::size_t queue = 0; queue < load.queues(); ++queue) {
      while (client.unanswered() >= runner_creates_max) SLUICE_TRY(client.poll());
      SLUICE_TRY(create(runner_queue_name(load, queue), queue / load.queues_per_cohort));
    }
    while (client.unanswered() > 0) SLUICE_TRY(client.poll());
    return {};
  };
  const std::string cleanup = fmt::format(R"("labels":{{"{}-cleanup":"true"}})", runner_label);

  SLUICE_TRY(client.create(
      fmt::format("{}/resourceflavors", kueue_api),
      fmt::format(R"({{"kind":"ResourceFlavor",{},"metadata":{{"name":"rf",{}}},"spec":{{}}}})",
                  kueue_version, cleanup)));
  SLUICE_TRY(for_each_queue([&](const std::string& name, std::size_t /*cohort*/) {
    return client.create(
        "/api/v1/namespaces",
        fmt::format(R"({{"kind":"Namespace","apiVersion":"v1","metadata":{{"name":"{}",{}}}}})",
                    name, cleanup));
  }));
  SLUICE_TRY(for_each_queue([&](const std::string& name, std::size_t cohort) {
    return client.create(fmt::format("{}/clusterqueues", kueue_api),
                         cluster_queue_body(name, cohort));
  }));
  return for_each_queue([&](const std::string& name, std::size_t /*cohort*/) {
    return client.create(
        fmt::format("{}/namespaces/{}/localqueues", kueue_api, name),
        fmt::format(R"({{"kind":"LocalQueue",{0},"metadata":{{"name":"{1}","namespace":"{1}"}},)"
                    R"("spec":{{"clusterQueue":"{1}"}},{2}}})",
                    kueue_version, name, empty_queue_status));
  });
}

Result<> play_kueue_load_over_http(const Address& address, const KueueLoad& load, Report& report) {
  return RunnerDriver(address, load).run(report);
}

}  // namespace sluice::bench
