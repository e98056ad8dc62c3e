// The names of the messages' fields in JSON, and their sentences in the OpenAPI document.

#include "net/rest/messages/messages.h"
#include "storage/codec/describer.h"

namespace sluice::codec {

extern template const Description& description_of<Amounts>();
extern template const Description& description_of<CheckState>();

namespace {

const Description& base64() {
  static const Description& type = *new Description{.shape = Shape::Bytes, .size = sizeof(Text)};
  return type;
}

constexpr std::string_view epoch_doc = "The claim's. It must be given while the unit is claimed.";
constexpr std::string_view holder_doc = "The worker's name. The default is its identity's.";
constexpr std::string_view lease_doc = "How long a claim lasts after each renewal: 30s by default.";
constexpr std::string_view phase_doc =
    "pending, reserved, admitted, evicting, finished or inactive.";
constexpr std::string_view next_doc = "Of a list that goes on: the parameter for its next page.";
constexpr std::string_view max_doc = "Take up to this many: 1 by default, and at most 1,000.";

}  // namespace

extern template const Description& description_of<Decimals>();
extern template const Description& description_of<Labels>();
extern template const Description& description_of<List<FailedAttempt>>();
extern template const Description& description_of<Uid>();

SLUICE_STRUCT(rest::HoldTerms) {
  d("holder", &T::holder, holder_doc);
  d("lease", &T::lease, lease_doc);
}

SLUICE_STRUCT(rest::Submission) {
  d("name", &T::name, "The default is the queue's name with a random end.");
  d("payload", &T::payload, "Any bytes, in base64.").as(base64());
  d("requests", &T::requests, "What each pod asks for, by resource.");
  d("count", &T::count, "The number of pods, which are admitted together: 1 by default.");
  d("priority", &T::priority, "Higher goes first.");
  d("priorityClass", &T::priority_class, "The workload priority class that gives the priority.");
  d("labels", &T::labels, "Names and values to select units by.");
  d("timeLimit", &T::time_limit, "The unit is suspended once it has run this long in all.");
  d("maxAttempts", &T::max_attempts, "It fails when this many attempts have: 3 by default.");
  d("backoff", &T::backoff, "The wait after a failed attempt, doubled each time: 1s by default.");
  d("delay", &T::delay, "It does not start until this long from now.");
  d("notBefore", &T::not_before, "It does not start before this time.");
  d("after", &T::after, "Earlier units of the namespace, which must succeed first.");
  d("hold", &T::hold, "Submit it already claimed, and not for workers. It fails with its lease.");
}

SLUICE_STRUCT(rest::SubmitBody) {
  d("units", &T::units, "All are created, in order, or none is.").required();
}

SLUICE_STRUCT(rest::ClaimBody) {
  d("max", &T::max, max_doc);
  d("holder", &T::holder, holder_doc);
  d("lease", &T::lease, lease_doc);
  d("wait", &T::wait, "How long to wait for a first unit. By default it takes only what is there.");
}

SLUICE_STRUCT(rest::EpochBody) { d("epoch", &T::epoch, "The claim's.").required(); }

SLUICE_STRUCT(rest::FinishBody) {
  d("epoch", &T::epoch, epoch_doc);
  d("result", &T::result, "Up to 1 MiB of any bytes, in base64.").as(base64());
  d("message", &T::message, "For people.");
}

SLUICE_STRUCT(rest::FailBody) {
  d("epoch", &T::epoch, epoch_doc);
  d("message", &T::message, "What went wrong, in up to 32 KiB.");
  d("final", &T::final, "Make no further attempt.");
}

SLUICE_STRUCT(rest::RetryBody) {
  d("after", &T::after, "The unit's own `after`. Needed if it has any that are `awaited`.");
}

SLUICE_STRUCT(rest::Step) {
  d("name", &T::name, "The unit, for every action but submit.");
  d("queue", &T::queue, "The local queue, for submit.");
  d("submit", &T::submit, "Creates a unit. An operation has exactly one of these six actions.");
  d("finish", &T::finish, "Marks the unit as succeeded.");
  d("fail", &T::fail, "Ends the unit's attempt.");
  d("release", &T::release, "Gives the unit back, and counts no attempt.");
  d("retry", &T::retry, "Queues a failed unit again.");
  d("delete", &T::remove, "Deletes the unit.");
}

SLUICE_STRUCT(rest::ClaimStep) {
  d("queue", &T::queue, "The local queue.").required();
  d("max", &T::max, max_doc);
  d("holder", &T::holder, holder_doc);
  d("lease", &T::lease, lease_doc);
}

SLUICE_STRUCT(rest::TransactionBody) {
  d("operations", &T::operations, "All happen, in order, or none does.");
  d("claim", &T::claim, "Then take units that were admitted before, if there are any.");
}

SLUICE_STRUCT(rest::UnitView) {
  d("name", &T::name, "Distinct within the namespace.").required();
  d("uid", &T::uid, "Tells apart the units that have had one name.").required();
  d("revision", &T::revision, "Of the change that made this version.").required();
  d("queue", &T::queue, "Its local queue.");
  d("owner", &T::owner, "The identity that created it.");
  d("labels", &T::labels, "Names and values to select units by.");
  d("priority", &T::priority, "Higher goes first.");
  d("phase", &T::phase, phase_doc).required();
  d("outcome", &T::outcome, "Of a finished unit: succeeded or failed.");
  d("reason", &T::reason, "Why it is in its phase, as one word for programs.");
  d("message", &T::message, "Why, for people.");
  d("epoch", &T::epoch, "Of its last reservation or claim: the fencing token.");
  d("holder", &T::holder, "The worker that has claimed it.");
  d("failedAttempts", &T::failed_attempts, "Since its creation or its last retry.");
  d("devices", &T::devices, "The names of those that it has, while it has quota.");
  d("environment", &T::environment, "The variables that keep a program to those devices.");
  d("payload", &T::payload, "In base64. Only when it is claimed, or read by name.").as(base64());
  d("result", &T::result, "In base64. Like those below, only when it is read by name.")
      .as(base64());
  d("errors", &T::errors, "The newest failed attempts, oldest first.");
  d("after", &T::after, "The units that must succeed first.");
  d("awaited", &T::awaited, "Those of them that have not.");
}

SLUICE_STRUCT(rest::UnitList) {
  d("revision", &T::revision, "The store's, as of this answer.");
  d("units", &T::units, "Of a write: as each operation left its unit, before any admission.")
      .required();
  d("continue", &T::next, next_doc);
}

SLUICE_STRUCT(rest::UnitDetails) {
  d("namespace", &T::ns, "The unit's.").required();
  d("name", &T::name, "Distinct within the namespace.").required();
  d("queue", &T::queue, "Its local queue.");
  d("clusterQueue", &T::cluster_queue, "In which it has quota, or had it when it finished.");
  d("owner", &T::owner, "The identity that created it.");
  d("priority", &T::priority, "Higher goes first.");
  d("phase", &T::phase, phase_doc).required();
  d("outcome", &T::outcome, "Of a finished unit: succeeded or failed.");
  d("reason", &T::reason, "Why it is in its phase, as one word for programs.");
  d("message", &T::message, "Why, for people.");
  d("requests", &T::requests, "Of all its pods that count against quota.");
  d("spotRequests", &T::spot_requests, "Of its spot pods.");
  d("charged", &T::charged, "The quota that it has now.");
  d("flavors", &T::flavors, "Those of its reservation.");
  d("devices", &T::devices, "The names of those that it was given.");
  d("holder", &T::holder, "The worker that has claimed it.");
  d("unclaimed", &T::is_unclaimed, "It is admitted, and waits for a worker.");
  d("created", &T::created, "When it was submitted.").required();
  d("started", &T::started, "Its admission, or the claim that a worker still has.");
  d("finished", &T::finished, "When it finished.");
  d("runTimeSeconds", &T::run_time_seconds,
    "Its expected duration or what is left of its time limit, whichever is less.");
  d("failedAttempts", &T::failed_attempts, "Since its creation or its last retry.");
  d("maxAttempts", &T::max_attempts, "Of a unit for workers.");
  d("exitCode", &T::exit_code, "Of the command that last ended by itself.");
  d("labels", &T::labels, "Like those below, only when it is read by name.");
  d("errors", &T::errors, "The newest failed attempts, oldest first.");
  d("checks", &T::checks, "Its admission checks.");
  d("after", &T::after, "The units that must succeed first.");
}

SLUICE_STRUCT(rest::SearchResult) {
  d("units", &T::units,
    "Those that have quota and then those that have none, each by priority and arrival; then the "
    "finished, newest first.")
      .required();
  d("continue", &T::next, next_doc);
}

SLUICE_STRUCT(rest::Renewal) {
  d("phase", &T::phase, "The unit's. `evicting` tells the holder to stop and release.").required();
}

SLUICE_STRUCT(rest::ChangeLine) {
  d("revision", &T::revision, "Every change up to this one has been sent.").required();
  d("type", &T::type, "created, updated, deleted, or left if it no longer matches.");
  d("cause", &T::cause, "Why it changed, as in admitted, claimed or finished.");
  d("unit", &T::unit, "Absent, like the two above, from a line that only gives the position.");
}

template const Description& description_of<rest::ChangeLine>();
template const Description& description_of<rest::ClaimBody>();
template const Description& description_of<rest::EpochBody>();
template const Description& description_of<rest::FailBody>();
template const Description& description_of<rest::FinishBody>();
template const Description& description_of<rest::Renewal>();
template const Description& description_of<rest::RetryBody>();
template const Description& description_of<rest::SearchResult>();
template const Description& description_of<rest::SubmitBody>();
template const Description& description_of<rest::TransactionBody>();
template const Description& description_of<rest::UnitDetails>();
template const Description& description_of<rest::UnitList>();
template const Description& description_of<rest::UnitView>();

}  // namespace sluice::codec
