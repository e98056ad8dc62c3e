#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/engine.h"
#include "tests/tools/gate/jobs/memory_cluster.h"

namespace sluice::gate {

// Manifests for the queue "q", whose pods ask for one CPU.
inline const std::string one_cpu_spec = "{containers: [{resources: {requests: {cpu: '1'}}}]}";
codec::Json queued(const std::string& api_version, const std::string& kind, const std::string& name,
                   const std::string& spec);
codec::Json batch_job(const std::string& name, int pods, int completions = 0);
codec::Json training_job(const std::string& name, int workers);  // It is suspended.
codec::Json volcano_job(const std::string& name, int pods);      // Its pods are gated.
codec::Json lone_pod(const std::string& name);
codec::Json group_pod(const std::string& group, int size);  // Its name is generated.
codec::Json urgent(codec::Json object);

// The real engine, a cluster in memory, and passes between them over caches that lag. The queue "q"
// has four CPUs on nodes with the label pool=a, and preempts for the class "urgent".
class GatedCluster {
 public:
  static constexpr int quota = 4;

  GatedCluster();

  MemoryCluster cluster;
  Engine engine{{}};
  Surroundings surroundings;
  Timestamp now;
  std::vector<std::string> events;  // "NAME REASON: MESSAGE"

  // The gate's three caches.
  void see_jobs() { jobs_ = cluster.objects(); }
  void see_pods() { pods_ = cluster.pods(); }
  void see_units() { units_ = units(); }
  void see_all();

  std::set<Subject> subjects() const;
  // `goes_on` is asked before each write. A write may meet a conflict, but no other refusal.
  // Returns whether the step had any, or began the wait for late pods, which the next pass ends.
  bool pass_over(const Subject& subject, const std::function<bool()>& goes_on);

  // Runs the gate and the operators until nothing changes. Kubelets do nothing meanwhile.
  void settle();
  // Kubelets take one step with each pod, and all settles.
  void run_pods(const Text& outcome = {});

  void perform(Operation operation);
  std::map<Key, ObjectPtr> units() const;
  ObjectPtr unit_of(const Text& name) const;  // Of the job or the group, or null.
  std::string phase(const Text& name) const;  // Of that unit, or "none".
  int running_pods() const;
  // Empty if each pod that may run has its place in a reservation, on its flavor's nodes.
  std::string uncharged_pods() const;

 private:
  View view_of(const Subject& subject, bool is_fresh) const;
  void run_engine();

  MemoryCluster::Objects jobs_;
  std::vector<codec::Json> pods_;
  std::map<Key, ObjectPtr> units_;
  std::set<Subject> stopped_;
};

}  // namespace sluice::gate
