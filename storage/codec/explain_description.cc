// Explanations, start estimates and what-ifs: their names in JSON and in protocol.capnp.

#include "engine/model/foresight.h"
#include "storage/codec/describer.h"

namespace sluice::codec {

extern template const Description& description_of<Amounts>();
extern template const Description& description_of<CheckState>();
extern template const Description& description_of<Key>();

SLUICE_ENUM(QuotaField, "nominalQuota", "borrowingLimit")
SLUICE_ENUM(Fate, "admitted", "reserved", "preempting", "preempted", "evicted", "waiting", "ended")

void describe(Describer<Phase> d) {
  for (int phase = 0; phase <= static_cast<int>(Phase::Inactive); ++phase) {
    d.type.names.push_back(to_string(static_cast<Phase>(phase)));
  }
}

SLUICE_STRUCT(UnitSummary) {
  d("namespace", &T::ns);
  d("name", &T::name);
  d("clusterQueue", &T::cluster_queue);
  d("phase", &T::phase).always();
  d("priority", &T::priority).always();
  d("amounts", &T::amounts);
  d("flavors", &T::flavors);
}

SLUICE_STRUCT(LinePosition) {
  d("inClusterQueue", &T::in_cluster_queue).always();
  d("inLocalQueue", &T::in_local_queue).always();
  d("waiting", &T::waiting).always();
  d("ahead", &T::ahead);
}

SLUICE_STRUCT(ResourceStanding) {
  d("name", &T::name);
  d("requested", &T::requested).as(amount_description()).always();
  d("free", &T::free).as(amount_description()).always();
  d("missing", &T::missing).as(amount_description()).always();
  d("capacity", &T::capacity).as(amount_description()).always();
  d("limit", &T::limit).always();
  d("limitedBy", &T::limited_by);
}

SLUICE_STRUCT(QueueUse) {
  d("member", &T::member);
  d("used", &T::used);
  d("nominal", &T::nominal);
  d("withheld", &T::withheld);
}

SLUICE_STRUCT(FlavorStanding) {
  d("podSet", &T::pod_set);
  d("name", &T::name);
  d("unsuitable", &T::unsuitable);
  d("resources", &T::resources);
  d("queues", &T::queues);
  d("holders", &T::holders);
  d("holderCount", &T::holder_count);
}

SLUICE_STRUCT(QuotaRaise) {
  d("resource", &T::resource);
  d("flavor", &T::flavor);
  d("object", &T::object);
  d("field", &T::field).always();
  d("from", &T::from).as(amount_description()).always();
  d("to", &T::to).as(amount_description()).always();
}

SLUICE_STRUCT(Remedy) {
  d("summary", &T::summary);
  d("quota", &T::quota);
  d("priority", &T::priority);
  d("preempts", &T::preempts).always();
  d("alsoAdmits", &T::also_admits).always();
  d("smallest", &T::smallest).always();
  d("timeLimit", &T::time_limit);
}

SLUICE_STRUCT(SpareQuota) {
  d("resource", &T::resource);
  d("flavor", &T::flavor);
  d("amount", &T::amount).as(amount_description()).always();
}

SLUICE_STRUCT(BackfillPlan) {
  d("scope", &T::scope);
  d("unit", &T::unit).always();
  d("start", &T::start);
  d("end", &T::end);
  d("spare", &T::spare);
}

SLUICE_STRUCT(StartEstimate) {
  d("time", &T::time);
  d("unknown", &T::unknown);
  d("assumptions", &T::assumptions);
}

SLUICE_STRUCT(Explanation) {
  d("unit", &T::unit);
  d("revision", &T::revision);
  d("time", &T::time);
  d("phase", &T::phase).always();
  d("reason", &T::reason);
  d("message", &T::message);
  d("notes", &T::notes);
  d("localQueue", &T::local_queue);
  d("clusterQueue", &T::cluster_queue);
  d("priority", &T::priority).always();
  d("position", &T::position);
  d("flavors", &T::flavors);
  d("victims", &T::victims);
  d("victimCount", &T::victim_count);
  d("checks", &T::checks);
  d("remedies", &T::remedies);
  d("remediesUnknown", &T::remedies_unknown);
  d("start", &T::start);
  d("plan", &T::plan);
}

SLUICE_STRUCT(UnitStart) {
  d("namespace", &T::ns);
  d("name", &T::name);
  d("time", &T::time);
}

SLUICE_STRUCT(Estimates) {
  d("revision", &T::revision);
  d("time", &T::time);
  d("localQueues", &T::local_queues);
  d("starts", &T::starts).always();
  d("unknown", &T::unknown);
  d("assumptions", &T::assumptions);
  d("plans", &T::plans);
}

SLUICE_STRUCT(Consequence) {
  d("fate", &T::fate).always();
  d("unit", &T::unit).always();
  d("new", &T::is_new);
  d("reason", &T::reason);
  d("message", &T::message);
}

SLUICE_STRUCT(Consequences) {
  d("revision", &T::revision);
  d("units", &T::units).always();
  d("unlisted", &T::unlisted);
  d("unknown", &T::unknown);
  d("notes", &T::notes);
}

template const Description& description_of<Consequences>();
template const Description& description_of<Explanation>();
template const Description& description_of<Fate>();
template const Description& description_of<Estimates>();

}  // namespace sluice::codec
