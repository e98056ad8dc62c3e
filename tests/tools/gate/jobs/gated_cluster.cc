#include "tests/tools/gate/jobs/gated_cluster.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "tests/support/builders.h"
#include "tools/gate/jobs/names.h"
#include "tools/gate/jobs/objects.h"

namespace sluice::gate {
namespace {

using codec::Json;

const manifests::KindTable& all_job_kinds() { return manifests::KindTable::built_in(); }

std::optional<Subject> subject_in(const Json& object) {
  return subject_of(all_job_kinds(), *all_job_kinds().find(object), object);
}

bool is_pod_of(const Json& pod, const Subject& subject) {
  return subject_in(pod) == subject ||
         (!subject.is_pod() && label_of(pod, names::job_uid) == subject.uid);
}

std::string replicas_text(int count) {
  return "replicas: " + std::to_string(count) + ", template: {spec: " + one_cpu_spec + "}";
}

}  // namespace

Json queued(const std::string& api_version, const std::string& kind, const std::string& name,
            const std::string& spec) {
  Json object = yaml("{apiVersion: " + api_version + ", kind: " + kind + ", spec: " + spec + "}");
  put_label(object, names::queue, "q");
  if (!name.empty()) object.edit("metadata").set("name", Json::string(name));
  return object;
}

Json batch_job(const std::string& name, int pods, int completions) {
  return queued("batch/v1", "Job", name,
                "{parallelism: " + std::to_string(pods) +
                    ", completions: " + std::to_string(std::max(pods, completions)) +
                    ", template: {metadata: {labels: {app: a}}, spec: " + one_cpu_spec + "}}");
}

Json training_job(const std::string& name, int workers) {
  return queued("kubeflow.org/v1", "PyTorchJob", name,
                "{pytorchReplicaSpecs: {Master: {" + replicas_text(1) + "}, Worker: {" +
                    replicas_text(workers) + "}}}");
}

Json volcano_job(const std::string& name, int pods) {
  return queued("batch.volcano.sh/v1alpha1", "Job", name,
                "{tasks: [{name: t, " + replicas_text(pods) + "}]}");
}

Json lone_pod(const std::string& name) { return queued("v1", "Pod", name, one_cpu_spec); }

Json group_pod(const std::string& group, int size) {
  Json pod = lone_pod({});
  put_label(pod, names::group_name, group);
  put_annotation(pod, names::group_size, std::to_string(size));
  return pod;
}

Json urgent(Json object) {
  put_label(object, names::priority_class, "urgent");
  return object;
}

GatedCluster::GatedCluster() {
  run_engine();
  engine.apply(test::working_queue(test::cluster_queue("q").cpu(quota).preempts()), {}).value();
  perform(test::upsert(test::flavor("f").with([](FlavorSpec& spec) {
    spec.node_labels = {{"pool", "a"}};
    spec.tolerations = {{.key = "pool", .op = TolerationOperator::Exists}};
  })));
  perform(test::create(test::priority_class("urgent", 100)));
  surroundings.find = [this](const Key& key) { return engine.find(key); };
}

void GatedCluster::run_engine() {
  while (engine.next_deadline() == Instant()) engine.advance({});
}

void GatedCluster::perform(Operation operation) {
  const Result<Outcome> outcome = engine.apply({{std::move(operation)}}, {});
  EXPECT_TRUE(outcome) << to_string(outcome.error());
  run_engine();
}

void GatedCluster::see_all() {
  see_jobs();
  see_pods();
  see_units();
}

std::map<Key, ObjectPtr> GatedCluster::units() const {
  std::map<Key, ObjectPtr> all;
  engine.scan({Kind::Unit}, [&](const ObjectPtr& unit) {
    all[unit->key()] = unit;
    return true;
  });
  return all;
}

std::set<Subject> GatedCluster::subjects() const {
  std::set<Subject> all;
  const auto add = [&](const std::optional<Subject>& subject) {
    if (subject) all.insert(*subject);
  };
  for (const auto& entry : jobs_) add(subject_in(entry.second));
  for (const auto& entry : units_) add(subject_of(all_job_kinds(), *entry.second));
  return all;
}

View GatedCluster::view_of(const Subject& subject, bool is_fresh) const {
  View view{.subject = subject,
            .kind = all_job_kinds().find(subject.group, subject.kind),
            .pods = is_fresh ? cluster.pods() : pods_,
            .is_fresh = is_fresh,
            .now = now};
  const MemoryCluster::Objects& jobs = is_fresh ? cluster.objects() : jobs_;
  if (jobs.contains(subject.name)) view.job = jobs.at(subject.name);
  if (const auto found = units_.find(subject.unit_key()); found != units_.end()) {
    view.unit = found->second;
  }
  if (stopped_.contains(subject)) view.stopped_since = now - std::chrono::seconds(1);
  EXPECT_TRUE(trace_parentage(view, all_job_kinds(), finder_in(jobs)));
  for (const Json& pod : view.pods) {
    if (is_fresh && may_have_unlabelled_pods(view) && !has_final_phase(pod) &&
        label_of(pod, names::job_uid).empty() &&
        is_pod_of_job(all_job_kinds(), pod, subject, finder_in(jobs))) {
      view.unlabelled_pods.push_back(pod);
    }
  }
  std::erase_if(view.pods, [&](const Json& pod) { return !is_pod_of(pod, subject); });
  return view;
}

bool GatedCluster::pass_over(const Subject& subject, const std::function<bool()>& goes_on) {
  Step step = pass(view_of(subject, false), surroundings);
  if (step.needs_fresh_view) step = pass(view_of(subject, true), surroundings);
  EXPECT_FALSE(step.needs_fresh_view);
  const bool begins_wait = step.is_stopped && stopped_.insert(subject).second;
  if (!step.is_stopped) stopped_.erase(subject);
  for (const Write& write : step.writes) {
    if (!goes_on()) return true;
    const auto* transaction = std::get_if<Transaction>(&write);
    const Result<> done = transaction != nullptr
                              ? engine.apply(*transaction, {}).map([](const Outcome&) {})
                              : cluster.write(std::get<ClusterWrite>(write));
    run_engine();
    if (done) continue;
    const Code code = done.error().code;
    EXPECT_TRUE(code == Code::Conflict || code == Code::NotFound || code == Code::AlreadyExists)
        << to_string(done.error());
    return true;
  }
  for (const JobEvent& event : step.events) {
    events.push_back(event.involved_object["name"].text().str() + ' ' + event.reason.str() + ": " +
                     event.message);
  }
  return !step.writes.empty() || begins_wait;
}

void GatedCluster::settle() {
  constexpr int rounds_max = 100;
  for (int round = 0; round < rounds_max; ++round) {
    const MemoryCluster::Objects before = cluster.objects();
    bool has_written = false;
    see_all();
    for (const Subject& subject : subjects()) {
      has_written = pass_over(subject, [] { return true; }) || has_written;
      if (subject.is_pod()) continue;
      // It reads and acts in turn, and may begin with an old reading.
      for (int step = 0; step < 3; ++step) cluster.operate(subject.name);
    }
    ASSERT_EQ(uncharged_pods(), "");
    if (!has_written && before == cluster.objects()) return;
  }
  FAIL() << "the gate keeps writing";
}

void GatedCluster::run_pods(const Text& outcome) {
  for (const Json& pod : cluster.pods()) cluster.run_pod(pod["metadata"]["name"].text(), outcome);
  settle();
}

ObjectPtr GatedCluster::unit_of(const Text& name) const {
  for (const auto& entry : units()) {
    const std::optional<Subject> subject = subject_of(all_job_kinds(), *entry.second);
    if (subject && subject->name == name) return entry.second;
  }
  return nullptr;
}

std::string GatedCluster::phase(const Text& name) const {
  const ObjectPtr unit = unit_of(name);
  return unit ? std::string(to_string(phase_of(*unit))) : "none";
}

int GatedCluster::running_pods() const {
  return static_cast<int>(std::ranges::count_if(cluster.pods(), may_run));
}

std::string GatedCluster::uncharged_pods() const {
  std::vector<Json> left = cluster.pods();
  std::erase_if(left, std::not_fn(may_run));
  if (std::ssize(left) > quota) return std::to_string(left.size()) + " pods run";
  for (const auto& entry : units()) {
    const Object& unit = *entry.second;
    const auto& status = unit.status_as<UnitStatus>();
    if (left.empty() || !status.admission || phase_of(unit) == Phase::Finished) continue;
    for (const PodSetAssignment& assigned : status.admission->pod_set_assignments) {
      const PodSet& set = *find_named(unit.spec_as<UnitSpec>().pod_sets, assigned.name);
      const ReclaimablePods* freed = find_named(status.reclaimable_pods, set.name);
      int room = std::min(assigned.count.value_or(set.count),
                          set.count - (freed == nullptr ? 0 : freed->count));
      std::erase_if(left, [&](const Json& pod) {
        return label_of(pod, names::pod_set) == set.name &&
               annotation_of(pod, names::unit_name) == unit.key().name &&
               pod["spec"]["nodeSelector"]["pool"].text() == "a" && room-- > 0;
      });
    }
  }
  return left.empty() ? "" : codec::to_string(left.front());
}

}  // namespace sluice::gate
