#include "tools/gate/controller/views.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <string_view>
#include <utility>

#include "tools/gate/jobs/names.h"

namespace sluice::gate {
namespace {

using codec::Json;
using manifests::KindRow;
using CacheState = cluster::Cache::State;

constexpr std::string_view live_phases = "status.phase!=Succeeded,status.phase!=Failed";
constexpr std::string_view job_controller_label = "batch.kubernetes.io/controller-uid";

cluster::Resource resource_of(const KindRow& kind) {
  return {kind.group.str(), kind.version.str(), kind.resource.str()};
}

const Text& job_uid_label(const Json& pod) {
  return pod["metadata"]["labels"][names::job_uid].text();
}

std::string group_for(const Subject& subject) {
  return fmt::format("{}/{}", subject.ns.view(), work_key(subject).name.view());
}

Json without_last_applied(Json object) {
  constexpr std::string_view last_applied = "kubectl.kubernetes.io/last-applied-configuration";
  if (object["metadata"]["annotations"].find(last_applied) != nullptr) {
    object.edit("metadata").edit("annotations").take(last_applied);
  }
  return object;
}

}  // namespace

Key work_key(const Subject& subject) {
  // The name comes last, since that of a pod group may hold anything.
  return {Kind::Unit, subject.ns,
          fmt::format("{}/{}/{}/{}", subject.group.view(), subject.kind.view(), subject.uid.view(),
                      subject.name.view())};
}

Subject subject_at(const Key& key) {
  std::string_view rest = key.name;
  Subject subject{.ns = key.ns};
  for (Text* part : {&subject.group, &subject.kind, &subject.uid}) {
    const std::size_t end = rest.find('/');
    *part = rest.substr(0, end);
    rest.remove_prefix(end + 1);
  }
  subject.name = rest;
  return subject;
}

FindJob fresh_job_finder(cluster::Client& api) {
  return [&api](const KindRow& kind, const Text& ns, const Text& name) -> Result<Json> {
    auto job = api.get(resource_of(kind).path(ns, name));
    return !job && job.error().code == Code::NotFound ? Json() : job;
  };
}

Views::Views(const manifests::KindTable& kinds, const cluster::Connection& connection,
             const client::Options& sluice, ViewHandlers handlers)
    : kinds_(kinds),
      pod_kind_(*kinds.find("", "Pod")),
      handlers_(std::move(handlers)),
      started_pods_(connection, started_pod_options()),
      priority_classes_(connection,
                        surrounding_options({"scheduling.k8s.io", "v1", "priorityclasses"})),
      limit_ranges_(connection, surrounding_options({"", "v1", "limitranges"})),
      runtime_classes_(connection, surrounding_options({"node.k8s.io", "v1", "runtimeclasses"})),
      units_(sluice, {.on_unit = std::bind_front(&Views::on_unit, this),
                      .on_other = handlers_.on_surroundings,
                      .on_reload = handlers_.on_reload}) {
  for (const KindRow& kind : kinds.rows()) {
    jobs_.push_back(std::make_unique<cluster::Cache>(connection, job_options(kind)));
  }
  surroundings_ = {
      .find = [this](const Key& key) { return units_.find(key); },
      .priority_classes = [this] { return priority_classes_.in_namespace({}); },
      .limit_ranges = [this](std::string_view space) { return limit_ranges_.in_namespace(space); },
      .runtime_class = [this](std::string_view name) { return runtime_classes_.find({}, name); }};
}

Views::~Views() { stop(); }

std::vector<cluster::Cache*> Views::all_caches() {
  std::vector caches{&started_pods_, &priority_classes_, &limit_ranges_, &runtime_classes_};
  for (const auto& cache : jobs_) caches.push_back(cache.get());
  return caches;
}

void Views::start() {
  for (cluster::Cache* cache : all_caches()) cache->start();
  units_.start();
}

void Views::stop() {
  for (cluster::Cache* cache : all_caches()) cache->stop();
  units_.stop();
}

cluster::Cache* Views::cache_of(const KindRow& kind) const {
  return jobs_[&kind - kinds_.rows().data()].get();
}

cluster::CacheOptions Views::job_options(const KindRow& kind) {
  // Jobs are not selected by their label, so that one which loses it while it runs stays in sight.
  cluster::CacheOptions options{.resource = resource_of(kind)};
  if (kind.is_pod()) options.labels = names::managed;
  options.reduce = [this, &kind](Json object) {
    return subject_of(kinds_, kind, object) ? without_last_applied(std::move(object)) : Json();
  };
  options.group_of = [this, &kind](const Json& object) {
    return kind.is_pod() ? group_for(*subject_of(kinds_, kind, object))
                         : object["metadata"]["uid"].text().str();
  };
  options.on_change = [this, &kind](const Json& before, const Json& after) {
    const auto was = before.is_null() ? std::nullopt : subject_of(kinds_, kind, before);
    const auto is = after.is_null() ? std::nullopt : subject_of(kinds_, kind, after);
    if (was && was != is) {
      handlers_.on_gone(before["metadata"]["uid"].text());
      handlers_.on_change(*was);
    }
    if (is) handlers_.on_change(*is);
  };
  return options;
}

cluster::CacheOptions Views::started_pod_options() {
  cluster::CacheOptions options{resource_of(pod_kind_), std::string(names::job_uid),
                                std::string(live_phases)};
  options.reduce = [](Json pod) {
    return without_last_applied(Json::object({{"metadata", pod.take("metadata")}}));
  };
  options.group_of = [](const Json& pod) { return job_uid_label(pod).str(); };
  options.on_change = [this](const Json& before, const Json& after) {
    const Text& was = job_uid_label(before);
    const Text& is = job_uid_label(after);
    if (const auto subject = job_with_uid(is)) handlers_.on_change(*subject);
    if (was == is) return;
    if (const auto subject = job_with_uid(was)) handlers_.on_change(*subject);
  };
  return options;
}

cluster::CacheOptions Views::surrounding_options(cluster::Resource resource) const {
  return {.resource = std::move(resource),
          .on_change = [this](const Json&, const Json&) { handlers_.on_surroundings(); }};
}

void Views::on_unit(const ObjectPtr& before, const ObjectPtr& after) {
  const auto was = before ? subject_of(kinds_, *before) : std::nullopt;
  const auto is = after ? subject_of(kinds_, *after) : std::nullopt;
  if (was != is) {
    const std::lock_guard lock(mutex_);
    if (was) unit_owners_.erase(was->uid);
    if (is && !is->is_pod()) unit_owners_.insert_or_assign(is->uid, *is);
  }
  if (before && !after) handlers_.on_gone(to_string(before->metadata().uid));
  if (was && was != is) handlers_.on_change(*was);
  if (is) handlers_.on_change(*is);
}

std::optional<Subject> Views::job_with_uid(const Text& uid) const {
  if (uid.empty()) return std::nullopt;
  {
    const std::lock_guard lock(mutex_);
    if (const auto owner = unit_owners_.find(uid); owner != unit_owners_.end()) {
      return owner->second;
    }
  }
  for (const KindRow& kind : kinds_.rows()) {
    const std::vector<Json> jobs = cache_of(kind)->members(uid.str());
    if (!jobs.empty()) return subject_of(kinds_, kind, jobs.front());
  }
  return std::nullopt;
}

std::string Views::missing() const {
  const cluster::Cache* gated_pods = cache_of(pod_kind_);
  for (const cluster::Cache* cache :
       {gated_pods, &started_pods_, &priority_classes_, &limit_ranges_, &runtime_classes_}) {
    if (cache->state() == CacheState::Loading) return "the cluster's " + cache->resource().plural;
  }
  return units_.loaded() ? "" : "sluice's units";
}

void Views::for_each_kind(
    const std::function<void(const KindRow&, const cluster::Cache&)>& visit) const {
  for (const KindRow& kind : kinds_.rows()) visit(kind, *cache_of(kind));
}

std::vector<Subject> Views::subjects() const {
  std::vector<std::pair<Text, Subject>> by_age;
  for_each_kind([&](const KindRow& kind, const cluster::Cache& cache) {
    cache.for_each([&](const Json& object) {
      const auto subject = subject_of(kinds_, kind, object);
      if (subject && !units_.find(subject->unit_key())) {
        by_age.emplace_back(object["metadata"]["creationTimestamp"].text(), *subject);
      } else if (subject) {
        by_age.emplace_back("later", *subject);  // It sorts after any time.
      }
    });
  });
  std::sort(by_age.begin(), by_age.end());
  std::vector<Subject> all;
  all.reserve(by_age.size());
  for (auto& [age, subject] : by_age) all.push_back(std::move(subject));
  for (const ObjectPtr& unit : units_.units()) {
    if (auto subject = subject_of(kinds_, *unit)) all.push_back(*std::move(subject));
  }
  return all;
}

FindJob Views::cached_job_finder() const {
  // The caller's row may be of a copy of the table.
  return [this](const KindRow& kind, const Text& ns, const Text& name) -> Result<Json> {
    return cache_of(*kinds_.find(kind.group, kind.kind))->find(ns, name);
  };
}

Result<View> Views::cached(const Subject& subject) const {
  View view{.subject = subject,
            .kind = kinds_.find(subject.group, subject.kind),
            .unit = units_.find(subject.unit_key()),
            .now = std::chrono::floor<Duration>(std::chrono::system_clock::now())};
  const cluster::Cache& jobs = *cache_of(*view.kind);
  if (jobs.state() == CacheState::Loading || !units_.loaded()) {
    return fail(Code::Unavailable, "a cache is still loading");
  }
  if (!subject.is_pod()) view.job = jobs.find(subject.ns, subject.name);
  SLUICE_TRY(trace_parentage(view, kinds_, cached_job_finder()));
  if (view.kind->suspend.empty()) {
    view.pods = cache_of(pod_kind_)->members(group_for(subject));
  } else {
    view.pods = started_pods_.members(subject.uid.str());
    std::erase_if(view.pods, [&](const Json& pod) {
      return pod["metadata"]["namespace"].text() != subject.ns;
    });
  }
  return view;
}

Result<> Views::make_fresh(View& view, cluster::Client& api) const {
  const Subject& subject = view.subject;
  if (!subject.is_pod()) {
    const FindJob find = fresh_job_finder(api);
    const Result<Json> job = find(*view.kind, subject.ns, subject.name);
    SLUICE_TRY(job);
    view.job = *job;
    SLUICE_TRY(trace_parentage(view, kinds_, find));
  }
  const bool is_gated = view.kind->suspend.empty();
  const bool is_lone = subject.is_pod() && !subject.is_pod_group();
  const std::string query =
      is_gated
          ? cluster::selection(names::managed, is_lone ? "metadata.name=" + subject.name.str() : "")
          : cluster::selection(fmt::format("{}={}", names::job_uid, subject.uid.view()),
                               live_phases);
  view.pods.clear();
  SLUICE_TRY(api.list(resource_of(pod_kind_).path(subject.ns) + query, [&](Json pod) {
    if (!is_gated || subject_of(kinds_, pod_kind_, pod) == subject) {
      view.pods.push_back(std::move(pod));
    }
  }));
  view.is_fresh = true;
  return may_have_unlabelled_pods(view) ? find_unlabelled_pods(view, api) : Result<>();
}

Result<> Views::find_unlabelled_pods(View& view, cluster::Client& api) const {
  const Subject& subject = view.subject;
  std::string labels = fmt::format("!{}", names::job_uid);
  // Otherwise each of many adopted Jobs would read the pods of all the others.
  if (view.job["metadata"]["uid"].text() == subject.uid &&
      view.job["spec"]["selector"]["matchLabels"][job_controller_label].text() == subject.uid) {
    labels += fmt::format(",{}={}", job_controller_label, subject.uid.view());
  }
  const FindJob find = cached_job_finder();
  const std::string path = resource_of(pod_kind_).path(subject.ns);
  SLUICE_TRY(api.list(path + cluster::selection(labels, live_phases), [&](Json pod) {
    if (is_pod_of_job(kinds_, pod, subject, find)) view.unlabelled_pods.push_back(std::move(pod));
  }));
  return {};
}

void Views::note_written(const Json& object) {
  if (const KindRow* kind = kinds_.find(object)) cache_of(*kind)->refresh(object);
}

}  // namespace sluice::gate
