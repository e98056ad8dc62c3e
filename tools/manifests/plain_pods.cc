#include "tools/manifests/plain_pods.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "engine/model/syntax.h"
#include "storage/codec/json/pod_template.h"

namespace sluice::manifests {
namespace {

Text plain_group_of(const Job& job) {
  const Cursor root(*job.source);
  if (root["kind"].text() != "Pod") return {};
  constexpr std::string_view key = "kueue.x-k8s.io/pod-group-name";
  const Text label = root["metadata"]["labels"].entry(key).text();
  return label.empty() ? root["metadata"]["annotations"].entry(key).text() : label;
}

void add_plain_pod(Job& group, Replicas pod) {
  const Result<PodTemplate> own = codec::derive_template(pod.pod);
  for (Replicas& replicas : group.replicas) {
    const Result<PodTemplate> theirs = codec::derive_template(replicas.pod);
    if (own && theirs && own->requests == theirs->requests && own->placement == theirs->placement) {
      ++replicas.count;
      return;
    }
  }
  pod.name = fmt::format("main-{}", group.replicas.size() + 1);
  group.replicas.push_back(std::move(pod));
}

void require_whole_group(Job& group) {
  const Cursor annotations = Cursor(*group.source)["metadata"]["annotations"];
  const Cursor size = annotations.entry("kueue.x-k8s.io/pod-group-total-count");
  if (size.count().value_or(0) == 0) return size.refuse("must be 1 or more for a pod in a group");
  if (annotations.entry("kueue.x-k8s.io/pod-group-fast-admission").is_true()) {
    group.replicas.resize(1);
    group.replicas.front().count = *size.count();
  } else if (group.pods() != *size.count()) {
    size.refuse(fmt::format("is {}, but these files have {} pods of the group {}", *size.count(),
                            group.pods(), quote(group.name)));
  }
}

}  // namespace

void join_plain_pods(std::vector<Job>& jobs) {
  std::vector<Job> joined;
  std::map<std::pair<Text, Text>, std::size_t> places;
  for (Job& job : jobs) {
    const Text group = job.replicas.empty() ? Text() : plain_group_of(job);
    if (group.empty()) {
      joined.push_back(std::move(job));
    } else if (const auto [place, is_new] = places.try_emplace({job.ns, group}, joined.size());
               is_new) {
      job.name = group;
      joined.push_back(std::move(job));
    } else {
      Job& first = joined[place->second];
      add_plain_pod(first, job.replicas.front());
      if (job.ending.empty()) first.ending = {};
    }
  }
  for (const auto& entry : places) require_whole_group(joined[entry.second]);
  jobs = std::move(joined);
}

}  // namespace sluice::manifests
