#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "tools/gate/cluster/cache.h"
#include "tools/gate/controller/unit_caches.h"
#include "tools/gate/jobs/family.h"

namespace sluice::gate {

// A subject as the key of a work queue, and back.
Key work_key(const Subject& subject);
Subject subject_at(const Key& key);

// Asks the API server. `api` must outlive the function.
FindJob fresh_job_finder(cluster::Client& api);

// They run on the caches' threads.
struct ViewHandlers {
  std::function<void(const Subject&)> on_change;
  std::function<void()> on_surroundings;
  std::function<void()> on_reload;               // Changes may have gone unreported.
  std::function<void(const Text& uid)> on_gone;  // Of a job, a pod or a unit.
};

// All that passes read, from the cluster and from sluice. Any thread may use it.
class Views {
 public:
  // `kinds` must outlive it.
  Views(const manifests::KindTable& kinds, const cluster::Connection& connection,
        const client::Options& sluice, ViewHandlers handlers);
  ~Views();
  void start();
  void stop();  // No handler runs afterwards.

  // What every pass needs and is not there yet, or empty. The jobs of one kind are not among that,
  // so that a kind which cannot be read holds up no other.
  std::string missing() const;
  bool sluice_connected() const { return units_.connected(); }
  void for_each_kind(
      const std::function<void(const manifests::KindRow&, const cluster::Cache&)>& visit) const;

  // Those without a unit come first and oldest first, so that they keep their order in the queues.
  std::vector<Subject> subjects() const;
  Result<View> cached(const Subject& subject) const;  // Unavailable while a part is loading.
  Result<> make_fresh(View& view, cluster::Client& api) const;
  FindJob cached_job_finder() const;  // It knows queued jobs and the children of any job.
  const Surroundings& surroundings() const { return surroundings_; }

  void note_written(const codec::Json& object);  // The answer to a patch.

 private:
  cluster::Cache* cache_of(const manifests::KindRow& kind) const;
  cluster::CacheOptions job_options(const manifests::KindRow& kind);
  cluster::CacheOptions started_pod_options();
  cluster::CacheOptions surrounding_options(cluster::Resource resource) const;
  std::vector<cluster::Cache*> all_caches();
  void on_unit(const ObjectPtr& before, const ObjectPtr& after);
  Result<> find_unlabelled_pods(View& view, cluster::Client& api) const;
  std::optional<Subject> job_with_uid(const Text& uid) const;

  const manifests::KindTable& kinds_;
  const manifests::KindRow& pod_kind_;
  const ViewHandlers handlers_;
  // One for each row. That of pods has those that were born gated, grouped by their subject.
  std::vector<std::unique_ptr<cluster::Cache>> jobs_;
  cluster::Cache started_pods_;  // The live pods of suspended kinds, grouped by their job's uid.
  cluster::Cache priority_classes_;
  cluster::Cache limit_ranges_;
  cluster::Cache runtime_classes_;
  UnitCaches units_;
  Surroundings surroundings_;

  mutable std::mutex mutex_;
  std::map<Text, Subject> unit_owners_;  // By uid. They lead from a pod to a job that has gone.
};

}  // namespace sluice::gate
