#include "tools/gate/jobs/family.h"

#include <algorithm>
#include <vector>

#include "engine/model/finalizers.h"
#include "tools/gate/jobs/names.h"
#include "tools/gate/jobs/objects.h"

namespace sluice::gate {
namespace {

using codec::Json;
using manifests::KindRow;
using manifests::KindTable;

constexpr std::size_t ancestors_max = 10;  // Owner references may form a circle.

// Nearest first, up to one that is no child or has gone.
Result<std::vector<Json>> ancestors_of(const KindTable& kinds, Json object, const FindJob& find) {
  const Text ns = object["metadata"]["namespace"].text();
  std::vector<Json> all;
  while (all.size() < ancestors_max && is_child(kinds, object)) {
    const Json owner = controller_of(object);
    const Result<Json> parent = find(*kinds.find(owner), ns, owner["name"].text());
    SLUICE_TRY(parent);
    if (parent->is_null() || (*parent)["metadata"]["uid"] != owner["uid"]) break;
    object = all.emplace_back(*parent);
  }
  return all;
}

}  // namespace

Result<Json> queued_ancestor(const KindTable& kinds, const Json& child, const FindJob& find) {
  return ancestors_of(kinds, child, find).map([&](const std::vector<Json>& all) {
    const KindRow* kind = all.empty() ? nullptr : kinds.find(all.back());
    return kind != nullptr && is_queued_itself(kinds, *kind, all.back()) ? all.back() : Json();
  });
}

void mark_parent_unqueued(Json& child) {
  put_annotation(child, names::unqueued_parent, Text(controller_of(child)["uid"].text()));
}

Result<> trace_parentage(View& view, const KindTable& kinds, const FindJob& find) {
  view.parentage = Parentage::None;
  if (!is_child(kinds, view.job)) return {};
  const Result<Json> ancestor = queued_ancestor(kinds, view.job, find);
  SLUICE_TRY(ancestor);
  if (ancestor->is_null()) {
    view.parentage = Parentage::Unqueued;
  } else {
    const bool is_held = is_suspended_job(*kinds.find(*ancestor), *ancestor);
    view.parentage = is_held ? Parentage::Held : Parentage::Started;
  }
  return {};
}

bool may_have_unlabelled_pods(const View& view) {
  if (view.kind->suspend.empty()) return false;
  if (!view.unit) {
    // A job that was born suspended and never changed has not run.
    return view.parentage == Parentage::None && view.job["metadata"]["generation"].to_integer() > 1;
  }
  const Metadata& unit = view.unit->metadata();
  return find_label(unit.annotations, names::adopted) != nullptr ||
         std::ranges::count(unit.finalizers, Text(live_pods_finalizer)) == 0;
}

bool is_pod_of_job(const KindTable& kinds, const Json& pod, const Subject& job,
                   const FindJob& find) {
  // An orphan has only what the controllers of Jobs and JobSets, or Kueue, have put on it.
  const auto names_job = [&](const Json::Member& label) {
    return label.name.view().ends_with("-uid") && label.value.text() == job.uid;
  };
  const auto is_its_child = [&](const Json& object) {
    return controller_of(object)["uid"].text() == job.uid;
  };
  if (label_of(pod, names::managed) == "true") return false;  // It has a unit of its own.
  return is_its_child(pod) || std::ranges::any_of(pod["metadata"]["labels"].members(), names_job) ||
         annotation_of(pod, names::unit_name) == job.unit_key().name ||
         std::ranges::any_of(ancestors_of(kinds, pod, find).value_or(std::vector<Json>()),
                             is_its_child);
}

}  // namespace sluice::gate
