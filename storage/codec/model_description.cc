// The stored objects: their members' names in JSON and in model.capnp. The order here is the order
// in JSON, and the sentences are what `kubectl explain` shows.

#include "engine/model/object.h"
#include "storage/codec/describer.h"
#include "storage/codec/model.capnp.h"

namespace sluice::codec {
namespace {

constexpr std::string_view topology = "topology-aware scheduling";
constexpr std::string_view multi_kueue = "MultiKueue";
constexpr std::string_view concurrent_admission = "concurrent admission";

const Description& variation(Description type, Notation notation) {
  type.notation = notation;
  return *new Description(std::move(type));
}

const Description& optional_variation(Description optional, Notation notation) {
  optional.element = &variation(*optional.element, notation);
  return variation(std::move(optional), Notation::Plain);
}

const Description& micro_time() {
  return optional_variation(description_of<std::optional<Timestamp>>(), Notation::MicroTime);
}

// For a field that allows only some of an enumeration's values.
template <class Enum>
const Description& only(std::initializer_list<Enum> allowed) {
  Description type = description_of<Enum>();
  for (std::size_t i = 0; i < type.names.size(); ++i) {
    if (std::ranges::count(allowed, static_cast<Enum>(i)) == 0) type.names[i] = "";
  }
  return variation(std::move(type), Notation::Plain);
}

const Description& bytes() { return *new Description{.shape = Shape::Bytes, .size = sizeof(Text)}; }

// Shows a member as a struct that has nothing else.
void wrap(Property& property, std::string_view outer_name) {
  Property inner = property;
  inner.offset = 0;
  property.name = outer_name;
  property.merge = Merge::Default;
  property.type =
      new Description{.shape = Shape::Struct, .size = inner.type->size, .properties = {inner}};
}

}  // namespace

const Description& amount_description() {
  return variation(description_of<Amount>(), Notation::Amount);
}

// ---- What all kinds share

// These name the schema's last enumerants, so that an addition to the model alone does not compile.
static_assert(static_cast<std::size_t>(schema::Kind::EVENT) + 1 == kind_count);
static_assert(schema::Spec::EVENT + 1 == std::variant_size_v<Spec>);
static_assert(schema::Status::CHECK + 1 == std::variant_size_v<Status>);

void describe(Describer<Kind> d) {
  for (const KindInfo& kind : all_kinds()) d.type.names.push_back(kind.name);
}

SLUICE_STRUCT(Key) {
  d("kind", &T::kind);
  d("namespace", &T::ns);
  d("name", &T::name);
}

SLUICE_STRUCT(Uid) {
  d.type.notation = Notation::Uid;
  d("high", &T::high);
  d("low", &T::low);
}

SLUICE_STRUCT(Label) {
  d("name", &T::name);
  d("value", &T::value);
}

SLUICE_STRUCT(OwnerReference) {
  d("apiVersion", &T::api_version, "The owner's group and version.").always();
  d("kind", &T::kind, "The owner's kind.").always();
  d("name", &T::name, "The owner's name.").always();
  d("uid", &T::uid, "The owner's uid.").always();
  d("controller", &T::controller, "Whether the owner manages this object.");
  d("blockOwnerDeletion", &T::block_owner_deletion, "Kept for clients.");
}

SLUICE_STRUCT(ManagedField) {
  d("path", &T::path);
  d("valueHash", &T::value_hash);
}

SLUICE_STRUCT(FieldManager) {
  d("name", &T::name);
  d("applies", &T::applies);
  d("fields", &T::fields);
}

SLUICE_STRUCT(Metadata) {
  d("generateName", &T::generate_name, "With no name, this gets a random suffix to make one.");
  d("uid", &T::uid, "Tells apart the objects that have had one name.").read_only();
  d("generation", &T::generation, "Rises when the spec changes.").read_only();
  d("creationTimestamp", &T::creation_time, "When it was created.").read_only();
  d("deletionTimestamp", &T::deletion_time, "When deletion was asked for.").read_only();
  d("owner", &T::owner, "The identity that created the unit.").read_only().own();
  d("labels", &T::labels, "Names and values to select objects by.");
  d("annotations", &T::annotations, "Names and values for tools.");
  d("finalizers", &T::finalizers, "A deleted object stays until this is empty.").set();
  d("ownerReferences", &T::owner_references, "The objects that this one belongs to.").keyed("uid");
  d("createdAt", &T::created_at).internal();
  d("managers", &T::managers).internal();
  // The first three are not the metadata's in the model.
  for (const char* name : {"name", "namespace", "resourceVersion", "deletionGracePeriodSeconds",
                           "managedFields", "selfLink"}) {
    d.skips(name);
  }
}

void describe(Describer<Spec> d) {
  describe_variant(d, {"unit", "settings", "namespace", "priorityClass", "flavor", "check",
                       "cohort", "clusterQueue", "localQueue", "lease", "event"});
}

void describe(Describer<Status> d) {
  describe_variant(d, {"none", "unit", "queue", "cohort", "check"});
}

SLUICE_STRUCT(Definition) {
  d("key", &T::key);
  d("metadata", &T::metadata);
  d("spec", &T::spec);
}

// Only what the complete JSON form adds at the top of a document.
SLUICE_STRUCT(Object) {
  d("definedAt", &T::defined_at).internal();
  d("editedAt", &T::edited_at).internal();
  d("statusManagers", &T::status_managers).internal();
}

SLUICE_ENUM(Truth, "False", "True", "Unknown")

SLUICE_STRUCT(Condition) {
  d("type", &T::type, "What the condition is about.").required();
  d("status", &T::status, "Whether it holds.").required();
  d("reason", &T::reason, "Why, as one word for programs.").always();
  d("message", &T::message, "Why, for people.").always();
  d("lastTransitionTime", &T::last_transition_time, "When the status last changed.").always();
  d("observedGeneration", &T::observed_generation, "The generation that the writer had seen.");
}

// ---- Selectors

SLUICE_ENUM(Operator, "In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")

SLUICE_STRUCT(Requirement) {
  d("key", &T::key, "A label's name.").always();
  d("operator", &T::op, "How the label relates to the values.").required();
  d("values", &T::values, "Empty for Exists and DoesNotExist.");
}

SLUICE_STRUCT(LabelSelector) {
  d("matchLabels", &T::match_labels, "Labels that must have these values.");
  d("matchExpressions", &T::match_expressions, "Requirements that must all hold.");
}

// ---- Quantities and pods

SLUICE_STRUCT(Quantity) {
  d.type.notation = Notation::Quantity;
  d("text", &T::text);
  d("isNumber", &T::is_number);
}

SLUICE_STRUCT(ResourceAmount) {
  d("name", &T::name);
  d("amount", &T::amount).as(amount_description());
}

SLUICE_STRUCT(ResourceDecimal) {
  d("name", &T::name);
  d("value", &T::value);
}

SLUICE_STRUCT(ResourceQuantity) {
  d("name", &T::name);
  d("quantity", &T::quantity);
}

SLUICE_ENUM(TaintEffect, "", "NoSchedule", "PreferNoSchedule", "NoExecute")
SLUICE_ENUM(TolerationOperator, "Equal", "Exists", "Lt", "Gt")

SLUICE_STRUCT(Taint) {
  d("key", &T::key, "The taint's name.").always();
  d("value", &T::value, "The taint's value.");
  d("effect", &T::effect, "PreferNoSchedule keeps no unit out.").always();
  d("timeAdded", &T::time_added, "Kept for clients.");
}

SLUICE_STRUCT(Toleration) {
  d.type.notation = Notation::Toleration;
  d("key", &T::key, "The taint's name; empty for all.");
  d("operator", &T::op, "How the taint's value is compared.").always();
  d("value", &T::value, "The value to compare with.");
  d("effect", &T::effect, "The taint's effect; empty for all.");
  d("tolerationSeconds", &T::toleration_seconds, "How long a NoExecute taint is borne.");
  d("omitsOperator", &T::omits_operator).internal();
}

SLUICE_STRUCT(AffinityTerm) { d("matchExpressions", &T::match_expressions); }

SLUICE_STRUCT(Placement) {
  d("nodeSelector", &T::node_selector);
  d("requiredAffinity", &T::required_affinity);
  d("tolerations", &T::tolerations);
}

SLUICE_STRUCT(PodTemplate) {
  d.type.notation = Notation::PodTemplate;
  d("json", &T::json);
  d("requests", &T::requests);
  d("placement", &T::placement);
  d("fingerprint", &T::fingerprint);
  d("requestAboveLimit", &T::request_above_limit);
  d("checked", &T::checked);
}

// ---- Units

SLUICE_STRUCT(TopologyRequest) {
  d("podIndexLabel", &T::pod_index_label, "The label that numbers the pods.");
  d("subGroupIndexLabel", &T::sub_group_index_label, "The label that numbers groups of pods.");
  d("subGroupCount", &T::sub_group_count, "How many such groups there are.");
  for (const auto* name :
       {"required", "preferred", "unconstrained", "podSetGroupName", "podSetSliceRequiredTopology",
        "podSetSliceSize", "podsetSliceRequiredTopologyConstraints"}) {
    d.refuses(name, topology);
  }
}

SLUICE_STRUCT(PodSet) {
  d("name", &T::name, "Distinct within the unit.");
  d("count", &T::count, "How many pods.");
  d("minCount", &T::min_count, "Allows admission with as few pods as this.");
  d("spot", &T::spot, "The pods are totalled apart and not charged to quota.").own();
  d("template", &T::pod, "A pod template. Its requests and placement decide admission.").always();
  d("topologyRequest", &T::topology_request, "How the pods are numbered. Kept for clients.");
}

SLUICE_STRUCT(PriorityClassRef) {
  d.type.notation = Notation::PriorityClassRef;
  d("kind", &T::kind, "The class's kind.")
      .as(only({Kind::PriorityClass, Kind::WorkloadPriorityClass}));
  d("name", &T::name, "The class's name.");
}

SLUICE_STRUCT(ClaimPolicy) {
  d("maxAttempts", &T::max_attempts,
    "The unit fails when this many have failed or lost their lease.");
  d("backoff", &T::backoff, "The wait after a failed attempt, doubled for each further one.");
}

SLUICE_STRUCT(StartRule) {
  d("delay", &T::delay, "It does not start until this long after its creation.");
  d("notBefore", &T::not_before, "It does not start before this time.");
  d("after", &T::after, "Earlier units of its namespace, which must succeed first.");
}

SLUICE_STRUCT(UnitSpec) {
  d("podSets", &T::pod_sets, "Groups of like pods, admitted together.").keyed().always();
  d("queueName", &T::queue_name, "A local queue in the unit's namespace.");
  d("priority", &T::priority, "Higher goes first. If absent, the class's value or 0.");
  d("priorityClassRef", &T::priority_class_ref, "The class that gives the priority.");
  d("active", &T::active, "An inactive unit is evicted and not queued.");
  d("maximumExecutionTimeSeconds", &T::maximum_execution_time_seconds,
    "The unit is deactivated once it has been admitted for this long in all.");
  d("queuingCondition", &T::queuing_condition, "Keep KubeDL's Queuing condition.").own();
  d("claimPolicy", &T::claim_policy, "Makes the unit one for workers to claim.").own();
  d("payload", &T::payload, "Any bytes, in base64. sluice never reads them.").as(bytes()).own();
  d("start", &T::start, "What the unit waits for besides quota. It cannot change.").own();
  d.refuses("preemptionGates", concurrent_admission);
}

SLUICE_STRUCT(PodSetAssignment) {
  d("name", &T::name, "The pod set.").always();
  d("flavors", &T::flavors, "The flavor of each resource.");
  d("resourceUsage", &T::resource_usage, "What all of the pods are charged.");
  d("count", &T::count, "How many pods are admitted; all if absent.");
  d.refuses("topologyAssignment", topology);
  d.refuses("delayedTopologyRequest", topology);
}

SLUICE_STRUCT(DeviceGrant) {
  d("flavor", &T::flavor, "The flavor that has the devices.").always();
  d("resource", &T::resource, "The resource that they count as.").always();
  d("names", &T::names, "The unit's own, if it has any.");
}

SLUICE_STRUCT(Admission) {
  d("clusterQueue", &T::cluster_queue, "The queue that is charged.").always();
  d("podSetAssignments", &T::pod_set_assignments, "One for each pod set.").keyed().always();
  d("devices", &T::devices, "What sluice has given the unit. Clients cannot set it.").own();
}

SLUICE_STRUCT(Hold) {
  d("admission", &T::admission, "The reservation that the unit is to get.").always();
  d("takenAt", &T::taken_at, "The revision of the preemption.");
  d("since", &T::since, "The time of the preemption.");
}

SLUICE_STRUCT(Claim) {
  d("holder", &T::holder, "The worker's name.").always();
  d("lease", &T::lease, "How long the claim lasts after each renewal.").always();
  d("fromSubmission", &T::from_submission, "The unit fails if the lease ends.");
  d("since", &T::since, "When a worker took the unit.");
}

SLUICE_STRUCT(PodSetUpdate) {
  d("name", &T::name, "The pod set.").always();
  d("labels", &T::labels, "To add to its pods.");
  d("annotations", &T::annotations, "To add to its pods.");
  d("nodeSelector", &T::node_selector, "To add to its pods.");
  d("tolerations", &T::tolerations, "To add to its pods.");
}

SLUICE_ENUM(CheckVerdict, "Pending", "Ready", "Retry", "Rejected")

SLUICE_STRUCT(CheckState) {
  d("name", &T::name, "The admission check.").always();
  d("state", &T::state, "Its verdict on the unit.").required();
  d("lastTransitionTime", &T::last_transition_time, "When the state last changed.").always();
  d("message", &T::message, "Why, for people.").always();
  d("requeueAfterSeconds", &T::requeue_after_seconds, "The wait after Retry.");
  d("retryCount", &T::retry_count, "How often the state was Retry.");
  d("podSetUpdates", &T::pod_set_updates, "What the unit's owner should add to its pods.");
}

SLUICE_STRUCT(ReclaimablePods) {
  d("name", &T::name, "The pod set.").always();
  d("count", &T::count, "How many of its pods need no quota any more.").always();
}

SLUICE_STRUCT(RequeueState) {
  d("count", &T::count, "How often the unit was requeued with a backoff.");
  d("requeueAt", &T::requeue_at, "When it is queued again.");
}

SLUICE_STRUCT(PodSetRequest) {
  d("name", &T::name, "The pod set.").always();
  d("resources", &T::resources, "What all of its pods ask for.");
}

SLUICE_STRUCT(EvictionCount) {
  d("reason", &T::reason, "Of the Evicted condition.").always();
  d("underlyingCause", &T::underlying_cause, "A finer reason, or empty.").always();
  d("count", &T::count, "How often.").always();
}

SLUICE_STRUCT(FailedAttempt) {
  d("time", &T::time, "When the attempt ended.").always();
  d("holder", &T::holder, "The worker's name.");
  d("message", &T::message, "What went wrong.").always();
}

SLUICE_STRUCT(UnitProgress) {
  d("delayed", &T::delayed, "The time of spec.start has not come.");
  d("awaited", &T::awaited, "A bit for each unit of spec.start.after that is yet to succeed.")
      .as(bytes());
  d("failedAttempts", &T::failed_attempts, "Since the unit's creation or its last retry.");
  d("errors", &T::errors, "The newest failed attempts, oldest first.");
  d("result", &T::result, "Any bytes, in base64. sluice never reads them.").as(bytes());
  d("exitCode", &T::exit_code, "Of the command that last ended by itself.");
  d("undeletedAt", &T::undeleted_at, "When a deletion of the unit was last undone.");
  d("arrivedAt", &T::arrived_at).internal();
}

SLUICE_STRUCT(UnitStatus) {
  d("conditions", &T::conditions, "The unit's state. Controllers may add types.").keyed("type");
  d("admission", &T::admission, "The reservation of quota.");
  d("admissionChecks", &T::admission_checks, "All must be Ready for admission.").keyed();
  d("reclaimablePods", &T::reclaimable_pods, "Pods whose quota is given back early.").keyed();
  d("requeueState", &T::requeue_state, "The backoff after an eviction.");
  d("resourceRequests", &T::resource_requests, "What a waiting unit asks for.").keyed();
  wrap(d("evictions", &T::evictions, "Evictions by reason.").keyed("reason", "underlyingCause"),
       "schedulingStats");
  d("accumulatedPastExecutionTimeSeconds", &T::accumulated_past_execution_time_seconds,
    "The time spent admitted before the present admission.");
  d("epoch", &T::epoch, "The revision of the last reservation or claim.").read_only();
  d("claim", &T::claim, "A worker's lease.").read_only();
  d("progress", &T::progress, "What it waits for, its failures and its result.").read_only();
  d("hold", &T::hold, "Quota kept for this unit while its victims stop.").read_only();
  d("reservedAt", &T::reserved_at).internal();
  d("requeuedAt", &T::requeued_at).internal();
  d("hasPreempted", &T::has_preempted).internal();
  d("countsUntilRelease", &T::counts_until_release).internal();
  d.refuses("unhealthyNodes", topology);
  d.refuses("clusterName", multi_kueue);
  d.refuses("nominatedClusterNames", multi_kueue);
  d.refuses("preemptionGates", concurrent_admission);
}

// ---- Queues and quota

SLUICE_STRUCT(DevicePool) {
  d("resource", &T::resource, "The resource that the devices count as.").always();
  d("names", &T::names, "Each is given to one unit at a time.").always();
  d("outOfService", &T::out_of_service, "Those of them that no further unit gets.");
}

SLUICE_STRUCT(FlavorSpec) {
  d("nodeLabels", &T::node_labels, "Pods must be able to run on nodes with these.").atomic();
  d("nodeTaints", &T::node_taints, "Pods must tolerate these.");
  d("tolerations", &T::tolerations, "Added to the pods that get this flavor.");
  d("devices", &T::devices, "The devices that its quota stands for.").own();
  d.refuses("topologyName", topology);
}

SLUICE_STRUCT(CheckParameters) {
  d("apiGroup", &T::api_group, "The object's group.").always();
  d("kind", &T::kind, "The object's kind.").always();
  d("name", &T::name, "The object's name.").always();
}

SLUICE_STRUCT(CheckSpec) {
  d("controllerName", &T::controller_name, "The controller that gives the verdicts.").always();
  d("parameters", &T::parameters, "An object that configures the controller.");
}

SLUICE_STRUCT(CheckStatus) {
  d("conditions", &T::conditions, "Its controller sets Active.").keyed("type");
}

SLUICE_STRUCT(ResourceQuota) {
  d("name", &T::name, "The resource.").always();
  d("nominalQuota", &T::nominal_quota, "The amount that is this queue's own.").required();
  d("borrowingLimit", &T::borrowing_limit, "The most that it borrows; no limit if absent.");
  d("lendingLimit", &T::lending_limit, "The most that it lends; all if absent.");
}

SLUICE_STRUCT(FlavorQuotas) {
  d("name", &T::name, "The flavor.").always();
  d("resources", &T::resources, "A quota for each covered resource, in their order.").always();
}

SLUICE_STRUCT(ResourceGroup) {
  d("coveredResources", &T::covered_resources, "A pod set gets these from one flavor.").always();
  d("flavors", &T::flavors, "In the order in which they are tried.").always();
}

SLUICE_STRUCT(FairSharing) { d("weight", &T::weight, "A larger weight earns a larger share."); }

SLUICE_STRUCT(CohortSpec) {
  d("parentName", &T::parent_name, "The cohort above this one.");
  d("resourceGroups", &T::resource_groups, "Quota that the members share.");
  d("fairSharing", &T::fair_sharing, "Its share among its siblings.");
}

SLUICE_ENUM(QueueingStrategy, "BestEffortFIFO", "StrictFIFO")
SLUICE_ENUM(StopPolicy, "None", "Hold", "HoldAndDrain")
SLUICE_ENUM(FlavorSearch, "MayStopSearch", "TryNextFlavor")
SLUICE_ENUM(FlavorPreference, "BorrowingOverPreemption", "PreemptionOverBorrowing")
SLUICE_ENUM(PreemptionPolicy, "Never", "LowerPriority", "LowerOrNewerEqualPriority", "Any")
SLUICE_ENUM(AdmissionMode, "NoAdmissionFairSharing", "UsageBasedAdmissionFairSharing")

SLUICE_STRUCT(FlavorFungibility) {
  d("whenCanBorrow", &T::when_can_borrow, "For a flavor that fits by borrowing.").always();
  d("whenCanPreempt", &T::when_can_preempt, "For a flavor that fits by preempting.");
  d("preference", &T::preference, "Which to choose once all flavors are tried.");
}

SLUICE_STRUCT(BorrowWithinCohort) {
  using enum PreemptionPolicy;
  d("policy", &T::policy, "Which units of other queues may be evicted.")
      .as(only({Never, LowerPriority}))
      .always();
  d("maxPriorityThreshold", &T::max_priority_threshold, "The highest priority of a victim.");
}

SLUICE_STRUCT(Preemption) {
  using enum PreemptionPolicy;
  d("withinClusterQueue", &T::within_cluster_queue, "Victims in the same queue.")
      .as(only({Never, LowerPriority, LowerOrNewerEqualPriority}))
      .always();
  d("reclaimWithinCohort", &T::reclaim_within_cohort, "Victims in queues that borrow.")
      .as(only({Never, LowerPriority, Any}))
      .always();
  d("borrowWithinCohort", &T::borrow_within_cohort, "Victims of a unit that borrows.").always();
}

SLUICE_STRUCT(CheckRule) {
  d("name", &T::name, "The admission check.").always();
  d("onFlavors", &T::on_flavors, "It applies to units with one of these; if empty, to all.").set();
}

SLUICE_STRUCT(CheckStrategy) {
  d("admissionChecks", &T::admission_checks, "The checks and where they apply.").keyed();
}

SLUICE_STRUCT(AdmissionScope) {
  d("admissionMode", &T::admission_mode, "Whether local queues' past usage orders units.").always();
}

SLUICE_STRUCT(ClusterQueueSpec) {
  d("resourceGroups", &T::resource_groups, "The quota, by resource and flavor.");
  d("cohortName", &T::cohort_name, "The cohort that it lends to and borrows from.");
  d("queueingStrategy", &T::queueing_strategy,
    "Under StrictFIFO a unit that does not fit blocks those behind it.")
      .always();
  d("namespaceSelector", &T::namespace_selector,
    "The namespaces that may use it: none if absent, all if empty.")
      .atomic();
  d("flavorFungibility", &T::flavor_fungibility, "When the search for a flavor stops.");
  d("preemption", &T::preemption, "Which units a waiting one may evict.").always();
  d("admissionChecksStrategy", &T::admission_checks_strategy, "Checks that units must pass.");
  d("stopPolicy", &T::stop_policy, "Hold admits nothing; HoldAndDrain also evicts.").always();
  d("fairSharing", &T::fair_sharing, "Its share of the cohort.");
  d("admissionScope", &T::admission_scope, "Fair sharing among its local queues.");
  d.refuses("concurrentAdmissionPolicy", concurrent_admission);
}

SLUICE_STRUCT(LocalQueueSpec) {
  d("clusterQueue", &T::cluster_queue, "The cluster queue that it feeds. It cannot change.");
  d("stopPolicy", &T::stop_policy, "Hold admits nothing; HoldAndDrain also evicts.").always();
  d("fairSharing", &T::fair_sharing, "Its share under usage-based admission fair sharing.");
}

SLUICE_STRUCT(ResourceUsage) {
  d("name", &T::name, "The resource.").always();
  d("total", &T::total, "The amount in use.").as(amount_description()).always();
  d("borrowed", &T::borrowed, "The part above the nominal quota.")
      .as(optional_variation(description_of<std::optional<Amount>>(), Notation::Amount));
}

SLUICE_STRUCT(FlavorUsage) {
  d("name", &T::name, "The flavor.").always();
  d("resources", &T::resources, "The usage of each resource.").keyed().always();
}

SLUICE_STRUCT(Consumption) {
  d("consumedResources", &T::consumed_resources, "Past usage, decayed.").always();
  d("lastUpdate", &T::last_update, "When it was last sampled.").always();
}

SLUICE_STRUCT(FairSharingStatus) {
  d("weightedShare", &T::weighted_share, "Its dominant borrowed share over its weight.").always();
  d("admissionFairSharingStatus", &T::admission_fair_sharing_status, "A local queue's past usage.");
}

SLUICE_STRUCT(OwnerUse) {
  d("name", &T::name, "The owner.").always();
  d("shareMillionths", &T::share_millionths, "The largest part that it has of any resource.");
  d("recent", &T::recent, "Its share, summed over time and halved with each half-life.");
}

SLUICE_STRUCT(OwnerTurns) {
  d("owners", &T::owners, "Those that have used the queue of late.").keyed();
  d("lastUpdate", &T::last_update, "The moment that the figures are for.").always();
}

SLUICE_STRUCT(QueueStatus) {
  d("conditions", &T::conditions, "Active says whether it admits.").keyed("type");
  d("pendingWorkloads", &T::pending_workloads, "Units that wait.").always();
  d("reservingWorkloads", &T::reserving_workloads, "Units that have quota.").always();
  d("admittedWorkloads", &T::admitted_workloads, "Units that are admitted.").always();
  d("flavorsReservation", &T::flavors_reservation, "Usage by units that have quota.").keyed();
  d("flavorsUsage", &T::flavors_usage, "Usage by admitted units.").keyed();
  d("fairSharing", &T::fair_sharing, "Its present share.");
  d("ownerTurns", &T::owner_turns, "What orders its owners.").read_only().own();
}

SLUICE_STRUCT(CohortStatus) { d("fairSharing", &T::fair_sharing, "Its present share."); }

// ---- Settings

SLUICE_ENUM(ShareStrategy, "LessThanOrEqualToFinalShare", "LessThanInitialShare")
SLUICE_ENUM(RequeueTimestamp, "Eviction", "Creation")
SLUICE_ENUM(TransformStrategy, "Retain", "Replace")
SLUICE_ENUM(QuotaCheckStrategy, "BlockUndeclared", "IgnoreUndeclared")

SLUICE_STRUCT(FairSharingSettings) {
  d("preemptionStrategies", &T::preemption_strategies, "Tried in order. Empty means both.");
}

SLUICE_STRUCT(AdmissionFairSharingSettings) {
  d("usageHalfLifeTime", &T::usage_half_life_time, "Past usage halves in this time.").always();
  d("usageSamplingInterval", &T::usage_sampling_interval, "How often usage is sampled.");
  d("resourceWeights", &T::resource_weights, "1 for a resource that is not listed.");
}

SLUICE_STRUCT(RequeuingStrategy) {
  d("timestamp", &T::timestamp, "What places a timed-out unit in its queue.").always();
  d("backoffLimitCount", &T::backoff_limit_count, "Requeues before it is deactivated.");
  d("backoffBaseSeconds", &T::backoff_base_seconds, "The first wait, doubled each time.");
  d("backoffMaxSeconds", &T::backoff_max_seconds, "The longest wait.");
}

SLUICE_STRUCT(PodsReadySettings) {
  d("timeout", &T::timeout, "An admitted unit that is not PodsReady by then is evicted.");
  d("recoveryTimeout", &T::recovery_timeout, "The same once it was ready; 0 turns it off.");
  d("blockAdmission", &T::block_admission, "Admit nothing while an admitted unit is not ready.");
  d("requeuingStrategy", &T::requeuing_strategy, "What follows a timeout.");
}

SLUICE_STRUCT(Transformation) {
  d("input", &T::input, "The requested resource.").always();
  d("strategy", &T::strategy, "Whether the input is still charged.").always();
  d("multiplyBy", &T::multiply_by, "A resource whose request multiplies the input.");
  d("outputs", &T::outputs, "What each unit of the input is charged as.");
}

SLUICE_STRUCT(ResourceSettings) {
  d("excludeResourcePrefixes", &T::exclude_resource_prefixes, "Resources that are not counted.");
  d("transformations", &T::transformations, "Resources that count as others.");
  d("quotaCheckStrategy", &T::quota_check_strategy, "For a resource that a queue does not cover.");
}

SLUICE_STRUCT(Settings) {
  d("fairSharing", &T::fair_sharing, "Fair sharing in cohorts; on if present.");
  d("admissionFairSharing", &T::admission_fair_sharing, "Order by past usage; on if present.");
  d("waitForPodsReady", &T::wait_for_pods_ready, "A deadline for pods to start; on if present.");
  d("resources", &T::resources, "How requests become charges.");
  d("keepFinished", &T::keep_finished, "How long finished units stay.").or_else("forever");
}

// ---- Kubernetes' own kinds

SLUICE_STRUCT(NamespaceSpec) { d("finalizers", &T::finalizers, "Kept for clients."); }

SLUICE_STRUCT(PriorityClassSpec) {
  d("value", &T::value, "The priority of the units that refer to it.").always();
  d("description", &T::description, "For people.");
  d("globalDefault", &T::global_default, "It is the class of new units that name none.");
  d("preemptionPolicy", &T::preemption_policy, "Kept for clients.");
}

SLUICE_STRUCT(LeaseSpec) {
  d("holderIdentity", &T::holder_identity, "Who holds the lease.");
  d("leaseDurationSeconds", &T::lease_duration_seconds, "How long others wait after a renewal.");
  d("acquireTime", &T::acquire_time, "When the holder took it.").as(micro_time());
  d("renewTime", &T::renew_time, "When the holder last renewed it.").as(micro_time());
  d("leaseTransitions", &T::lease_transitions, "How often it has changed hands.");
  d("strategy", &T::strategy, "Kept for clients.");
  d("preferredHolder", &T::preferred_holder, "Kept for clients.");
}

SLUICE_STRUCT(ObjectReference) {
  d("kind", &T::kind, "The object's kind.");
  d("namespace", &T::ns, "The object's namespace.");
  d("name", &T::name, "The object's name.");
  d("uid", &T::uid, "The object's uid.");
  d("apiVersion", &T::api_version, "The object's group and version.");
  d("resourceVersion", &T::resource_version, "The revision that was seen.");
  d("fieldPath", &T::field_path, "A part of the object.");
}

SLUICE_STRUCT(EventSource) {
  d("component", &T::component, "The program that reports.");
  d("host", &T::host, "Where it runs.");
}

SLUICE_STRUCT(EventSeries) {
  d("count", &T::count, "How often it has happened.").always();
  d("lastObservedTime", &T::last_observed_time, "When it last happened.").as(micro_time());
}

SLUICE_STRUCT(EventSpec) {
  d("involvedObject", &T::involved_object, "The object that it is about.").always().atomic();
  d("reason", &T::reason, "Why, as one word for programs.");
  d("message", &T::message, "What happened, for people.");
  d("source", &T::source, "Who reports it.");
  d("firstTimestamp", &T::first_timestamp, "When it first happened.");
  d("lastTimestamp", &T::last_timestamp, "When it last happened.");
  d("count", &T::count, "How often it has happened.");
  d("type", &T::type, "Normal or Warning.");
  d("eventTime", &T::event_time, "When it was first seen.").as(micro_time());
  d("series", &T::series, "Its repeats.");
  d("action", &T::action, "What was done or tried.");
  d("related", &T::related, "A second object.").atomic();
  d("reportingComponent", &T::reporting_component, "The controller that reports it.");
  d("reportingInstance", &T::reporting_instance, "Which instance of the controller.");
}

template const Description& description_of<Admission>();
template const Description& description_of<Amounts>();
template const Description& description_of<CheckState>();
template const Description& description_of<Claim>();
template const Description& description_of<Condition>();
template const Description& description_of<Decimals>();
template const Description& description_of<Definition>();
template const Description& description_of<FieldManager>();
template const Description& description_of<Key>();
template const Description& description_of<Kind>();
template const Description& description_of<Labels>();
template const Description& description_of<List<FailedAttempt>>();
template const Description& description_of<LabelSelector>();
template const Description& description_of<Object>();
template const Description& description_of<List<Requirement>>();
template const Description& description_of<List<Toleration>>();
template const Description& description_of<Metadata>();
template const Description& description_of<ReclaimablePods>();
template const Description& description_of<Revision>();
template const Description& description_of<Settings>();
template const Description& description_of<Spec>();
template const Description& description_of<Status>();
template const Description& description_of<Text>();
template const Description& description_of<Uid>();

}  // namespace sluice::codec
