#include "tests/tools/gate/jobs/memory_cluster.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "engine/model/syntax.h"
#include "storage/codec/json/yaml.h"
#include "tools/gate/jobs/hold.h"
#include "tools/gate/jobs/names.h"
#include "tools/gate/jobs/objects.h"

namespace sluice::gate {
namespace {

using codec::Json;
using manifests::edit_at;
using manifests::KindRow;
using manifests::KindTable;
using manifests::value_at;

void apply_merge_patch(Json& target, const Json& patch) {
  if (!patch.is_object()) {
    target = patch;
    return;
  }
  target.edit_members();
  for (const Json::Member& member : patch.members()) {
    if (member.value.is_null()) {
      target.take(member.name);
    } else {
      apply_merge_patch(target.edit(member.name), member.value);
    }
  }
}

void apply_json_patch(Json& target, const Json& patch) {
  for (const Json& operation : patch.items()) {
    std::string_view path = operation["path"].text().view().substr(1);
    for (Json* parent = &target; !path.empty();) {
      std::string name(take_until(path, '/'));
      if (const auto at = name.find("~1"); at != std::string::npos) name.replace(at, 2, "/");
      if (!path.empty()) {
        parent = &parent->edit(name);
      } else if (operation["op"].text() == "remove") {
        parent->take(name);
      } else {
        parent->set(name, operation["value"]);
      }
    }
  }
}

const Text& phase_in(const Json& pod) { return pod["status"]["phase"].text(); }
bool is_active_pod(const Json& pod) { return !has_final_phase(pod) && !is_being_deleted(pod); }
bool did_its_work(const Json& pod) { return phase_in(pod) == "Succeeded"; }

bool is_suspended(const KindRow& kind, const Json& job) {
  return !kind.suspend.empty() && value_at(job, kind.suspend).is_true();
}

Result<> check_update(const Json& before, const Json& after) {
  const Json& was = before["spec"];
  const Json& is = after["spec"];
  if (before["kind"].text() == "Pod" && !has_gate(before) && was != is) {
    return invalid("spec", "may change only while the pod is gated");
  }
  if (before["apiVersion"].text() != "batch/v1") return {};
  const bool has_started = !before["status"]["startTime"].is_null();
  if (was["template"] != is["template"] && (!was["suspend"].is_true() || has_started)) {
    return invalid("spec.template", "is immutable");
  }
  if (has_started && after["status"]["startTime"].is_null() && !was["suspend"].is_true()) {
    return invalid("status.startTime", "cannot be removed from a running job");
  }
  return {};
}

std::int64_t completions_of(const Json& job, const manifests::JobPodSet& set) {
  return job["spec"]["completions"].to_integer().value_or(set.count);
}

}  // namespace

Json yaml(const std::string& text) { return codec::parse_yaml(text).value().at(0).value; }

bool may_run(const Json& pod) {
  return pod["spec"]["schedulingGates"].items().empty() && !has_final_phase(pod) &&
         (!is_being_deleted(pod) || phase_in(pod) == "Running");
}

FindJob finder_in(const std::map<Text, Json>& objects) {
  return [&objects](const KindRow& /*kind*/, const Text& /*ns*/, const Text& name) {
    return objects.contains(name) ? objects.at(name) : Json();
  };
}

Json MemoryCluster::get(const Text& name) const {
  const auto found = objects_.find(name);
  return found == objects_.end() ? Json() : found->second;
}

std::vector<Json> MemoryCluster::pods() const {
  std::vector<Json> all;
  for (const auto& entry : objects_) {
    if (entry.second["kind"].text() == "Pod") all.push_back(entry.second);
  }
  return all;
}

std::vector<Json> MemoryCluster::pods_of(const Json& job) const {
  std::vector<Json> all = pods();
  std::erase_if(
      all, [&](const Json& pod) { return controller_of(pod)["uid"] != job["metadata"]["uid"]; });
  return all;
}

void MemoryCluster::create(Json object) {
  const KindTable& kinds = KindTable::built_in();
  const JobFinders find{finder_in(objects_), finder_in(objects_)};
  if (!label_of(object, names::job_uid).empty() && is_late_pod(kinds, object, find).value()) return;
  const Result<Json> patch = hold_patch(kinds, *kinds.find(object), object, find);
  ASSERT_TRUE(patch) << to_string(patch.error());
  apply_json_patch(object, *patch);
  Json& metadata = object.edit("metadata");
  const std::string serial = std::to_string(++counter_);
  if (metadata["name"].is_null()) metadata.set("name", Json::string("pod-" + serial));
  metadata.set("namespace", Json::string("default")).set("uid", Json::string("uid-" + serial));
  store(std::move(object));
}

void MemoryCluster::store(Json object) {
  const Text name = object["metadata"]["name"].text();
  if (object == get(name)) return;
  object.edit("metadata").set("resourceVersion", Json::string(std::to_string(++counter_)));
  if (is_being_deleted(object) && object["metadata"]["finalizers"].items().empty() &&
      phase_in(object) != "Running") {
    objects_.erase(name);
  } else {
    objects_[name] = std::move(object);
  }
}

Result<> MemoryCluster::write(const ClusterWrite& write) {
  const Json before = get(write.name);
  if (before.is_null()) return fail(Code::NotFound, "it is gone");
  const bool deletes = write.verb == ClusterWrite::Verb::Delete;
  const Json& expected = write.body[deletes ? "preconditions" : "metadata"];
  for (const auto* field : {"uid", "resourceVersion"}) {
    if (!expected[field].is_null() && expected[field] != before["metadata"][field]) {
      return fail(Code::Conflict, "it has changed");
    }
  }
  if (deletes) {
    remove(write.name);
    return {};
  }
  Json patch = write.body;
  if (write.verb == ClusterWrite::Verb::Patch) {
    patch.take("status");
  } else {
    patch = Json::object({{"status", patch["status"]}});
  }
  Json after = before;
  apply_merge_patch(after, patch);
  SLUICE_TRY(check_update(before, after));
  store(std::move(after));
  return {};
}

void MemoryCluster::remove(const Text& name) {
  Json object = get(name);
  if (object.is_null()) return;
  edit_at(object, "metadata.deletionTimestamp") = Json::string("1970-01-01T00:00:00Z");
  store(std::move(object));
}

void MemoryCluster::remove_job(const Text& name, bool orphan) {
  if (get(name).is_null()) return;
  for (Json pod : pods_of(get(name))) {
    if (orphan) {
      pod.edit("metadata").take("ownerReferences");
      store(std::move(pod));
    } else {
      remove(pod["metadata"]["name"].text());
    }
  }
  read_by_operators_.erase(name);
  remove(name);
}

void MemoryCluster::operate(const Text& name) {
  const Json job = get(name);
  const KindRow* kind = KindTable::built_in().find(job);
  if (kind == nullptr || kind->is_pod() || kind->succeeded.holds(job)) return;
  const auto read = read_by_operators_.find(name);
  if (read == read_by_operators_.end()) {
    read_by_operators_[name] = job;
    return;
  }
  const Json seen = read->second;
  read_by_operators_.erase(read);
  manage_pods(seen);
  if (seen == job) write_status(job);
}

void MemoryCluster::manage_pods(const Json& job) {
  const KindRow& kind = *KindTable::built_in().find(job);
  const std::vector<Json> own = pods_of(job);
  if (is_suspended(kind, job)) {
    for (const Json& pod : own) {
      if (is_active_pod(pod)) remove(pod["metadata"]["name"].text());
    }
    return;
  }
  const std::vector<manifests::JobPodSet> sets = pod_sets_of(kind, job).value();
  for (const manifests::JobPodSet& set : sets) {
    std::int64_t present = 0;
    std::int64_t done = 0;
    for (const Json& pod : own) {
      if (label_of(pod, "set") != set.name) continue;
      present += has_final_phase(pod) ? 0 : 1;
      done += did_its_work(pod) ? 1 : 0;
    }
    for (; present < std::min<std::int64_t>(set.count, completions_of(job, set) - done);
         ++present) {
      Json pod = set.pod_template;
      pod.set("apiVersion", Json::string("v1")).set("kind", Json::string("Pod"));
      put_label(pod, "set", set.name);
      edit_at(pod, "metadata.ownerReferences") =
          Json::array({Json::object({{"apiVersion", job["apiVersion"]},
                                     {"kind", job["kind"]},
                                     {"name", job["metadata"]["name"]},
                                     {"uid", job["metadata"]["uid"]},
                                     {"controller", Json::boolean(true)}})});
      create(std::move(pod));
    }
  }
}

void MemoryCluster::write_status(Json job) {
  const KindRow& kind = *KindTable::built_in().find(job);
  const std::vector<Json> own = pods_of(job);
  const auto count = [&](auto is_such) { return std::ranges::count_if(own, is_such); };
  const std::vector<manifests::JobPodSet> sets = pod_sets_of(kind, job).value();
  std::int64_t wanted = 0;
  for (const manifests::JobPodSet& set : sets) wanted += completions_of(job, set);
  const bool suspended = is_suspended(kind, job);
  const auto stopping =
      count([](const Json& pod) { return is_being_deleted(pod) && !has_final_phase(pod); });
  const auto running = count([](const Json& pod) { return phase_in(pod) == "Running"; });

  Json status = Json::object({{"active", Json::integer(count(is_active_pod))},
                              {"terminating", Json::integer(stopping)},
                              {"ready", Json::integer(running - stopping)},
                              {"succeeded", Json::integer(count(did_its_work))}});
  if (!suspended || !job["status"]["startTime"].is_null()) {
    status.set("startTime", Json::string("1970-01-01T00:00:00Z"));
  }
  const auto show = [&](const manifests::StatusTest& test) {
    if (!test.path.empty()) edit_at(job, test.path) = Json::string(test.values.front());
    for (const Text& type : test.conditions) {
      edit_at(job, "status.conditions")
          .edit_items()
          .push_back(
              Json::object({{"type", Json::string(type)}, {"status", Json::string("True")}}));
    }
  };
  job.set("status", std::move(status));
  if (suspended) show(kind.stopped);
  if (running == wanted) show(kind.ready);
  if (count(did_its_work) >= wanted && running == 0) show(kind.succeeded);
  store(std::move(job));
}

void MemoryCluster::run_pod(const Text& name, const Text& outcome) {
  Json pod = get(name);
  if (!may_run(pod) || pod.is_null()) return;
  const Text phase = is_being_deleted(pod) ? "Failed" : outcome.empty() ? "Running" : outcome;
  edit_at(pod, "status.phase") = Json::string(phase);
  edit_at(pod, "spec.nodeName") = Json::string("node");
  store(std::move(pod));
}

}  // namespace sluice::gate
