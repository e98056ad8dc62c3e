#pragma once

#include <map>
#include <string>
#include <vector>

#include "tools/gate/jobs/family.h"

namespace sluice::gate {

codec::Json yaml(const std::string& text);

// `objects` must outlive the function.
FindJob finder_in(const std::map<Text, codec::Json>& objects);

// One namespace of a cluster: the API server's rules for jobs and pods, and the steps of operators
// and kubelets, which a test takes one at a time. Names are unique across kinds.
class MemoryCluster {
 public:
  using Objects = std::map<Text, codec::Json>;

  const Objects& objects() const { return objects_; }
  codec::Json get(const Text& name) const;  // Null if it is gone.
  std::vector<codec::Json> pods() const;
  std::vector<codec::Json> pods_of(const codec::Json& job) const;

  void create(codec::Json object);  // Through the webhook, which drops a pod that is late.
  void store(codec::Json object);   // Past all rules.
  Result<> write(const ClusterWrite& write);
  void remove(const Text& name);
  void remove_job(const Text& name, bool orphan);

  // The job's operator makes or deletes pods by what it read last, or else writes the status.
  void operate(const Text& name);
  // A kubelet starts the pod, or ends it if it is deleted or `outcome` is a phase.
  void run_pod(const Text& name, const Text& outcome = {});

 private:
  void manage_pods(const codec::Json& job);
  void write_status(codec::Json job);

  Objects objects_;
  Objects read_by_operators_;
  int counter_ = 0;
};

// Whether it may be using a node. It does not share the gate's rule, which it is to check.
bool may_run(const codec::Json& pod);

}  // namespace sluice::gate
