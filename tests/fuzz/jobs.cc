// The jobs and pods of a cluster, through sluice-gate's webhook and then through its passes. A
// document with `kinds` adds those to the table.

#include <absl/strings/escaping.h>

#include <algorithm>
#include <map>
#include <set>

#include "engine/model/syntax.h"
#include "net/kube/patch/patch.h"
#include "storage/codec/json/yaml.h"
#include "tests/fuzz/properties.h"
#include "tests/fuzz/sandbox.h"
#include "tests/fuzz/seed_files.h"
#include "tests/fuzz/targets.h"
#include "tests/support/builders.h"
#include "tools/gate/jobs/objects.h"
#include "tools/gate/webhook/review.h"

namespace sluice::fuzz {
namespace {

using codec::Json;

// The object as the API server would leave it after the answer, or null if it is refused.
template <class Review>
Json reviewed_once(const Json& object, Review review) {
  const Json request = Json::object({{"uid", Json::string("7")}, {"object", object}});
  const Result<Json> answer = review(to_string(Json::object({{"request", request}})));
  if (!accepted(answer)) return {};
  const Json response = require_ok(codec::parse_json(to_string(*answer)), "it is JSON")["response"];
  require(response["uid"] == request["uid"], "an answer names its request");
  if (!response["allowed"].is_true()) {
    require_readable({.message = response["status"]["message"].text().str()});
    return {};
  }
  if (response["patch"].is_null()) return object;
  std::string patch;
  require(absl::Base64Unescape(response["patch"].text().str(), &patch), "a patch is in base64");
  return require_ok(kube::json_patch(object, require_ok(codec::parse_json(patch), "it is JSON")),
                    "a patch fits its object");
}

// The API server asks again when another webhook has changed the object.
template <class Review>
Json reviewed(const Json& object, Review review) {
  Json once = reviewed_once(object, review);
  require(once.is_null() || reviewed_once(once, review) == once, "a second review changes nothing",
          to_string(once));
  return once;
}

// The API server checks this only after the webhooks.
bool has_owners_with_uids(const Json& object) {
  return std::ranges::none_of(object["metadata"]["ownerReferences"].items(),
                              [](const Json& owner) { return owner["uid"].text().empty(); });
}

std::vector<ObjectPtr> site_without_units() {
  std::vector<ObjectPtr> objects = site();
  std::erase_if(objects, [](const ObjectPtr& object) { return object->kind() == Kind::Unit; });
  return objects;
}

// One namespace, in which only the gate and the input change anything.
class GatedNamespace {
 public:
  bool add_kinds(const Json& rows) { return accepted(kinds_.add(rows)); }

  // Its status follows once the gate has dealt with the rest.
  bool create(Json object) {
    const Json status = object.take("status");
    const Text name = object["metadata"]["name"].text();
    if (!syntax::subdomain.allows(name) || objects_.contains(name)) return false;
    object.edit("metadata")
        .set("namespace", Json::string("default"))
        .set("uid", Json::string(name));

    const gate::JobFinders finders{find_job_, find_job_};
    reviewed(object, gate::webhook::review_unlabelled);
    reviewed(object,
             [&](auto text) { return gate::webhook::review_late_pod(kinds_, finders, text); });
    if (!reviewed(object, gate::webhook::review_maker).is_null()) return true;
    object =
        reviewed(object, [&](auto text) { return gate::webhook::review(kinds_, finders, text); });
    if (object.is_null() || !has_owners_with_uids(object)) return false;

    objects_[name] = object;
    settle();
    if (!status.is_null() && objects_.contains(name)) {
      objects_[name].set("status", status);
      settle();
    }
    return true;
  }

  // Has the gate stop all that it has started.
  void drain() {
    sandbox_.apply({{{test::key_of(Kind::ClusterQueue, "a"), op::Suspend{true}}}});
    settle();
  }

 private:
  void settle() {
    for (int rounds = 0;; ++rounds) {
      require(rounds < 20, "the gate comes to rest");
      std::set<gate::Subject> subjects;
      for (const auto& entry : objects_) {
        if (const auto subject = subject_in(entry.second)) subjects.insert(*subject);
      }
      bool has_written = false;
      for (const gate::Subject& subject : subjects) has_written |= pass_over(subject);
      if (!has_written) return;
    }
  }

  std::optional<gate::Subject> subject_in(const Json& object) const {
    const manifests::KindRow* kind = kinds_.find(object);
    return kind == nullptr ? std::nullopt : gate::subject_of(kinds_, *kind, object);
  }

  gate::View view_of(const gate::Subject& subject) const {
    gate::View view{.subject = subject,
                    .kind = kinds_.find(subject.group, subject.kind),
                    .unit = sandbox_.engine().find(subject.unit_key()),
                    .is_fresh = true,
                    .now = start_time.wall,
                    .stopped_since = Timestamp()};
    view.job = *find_job_(*view.kind, subject.ns, subject.name);
    for (const auto& entry : objects_) {
      const Json& object = entry.second;
      if (kinds_.find(object)->is_pod() && subject_in(object) == subject)
        view.pods.push_back(object);
    }
    require_ok(gate::trace_parentage(view, kinds_, find_job_), "a job's parents are found");
    return view;
  }

  // Whether it had writes, and all were made.
  bool pass_over(const gate::Subject& subject) {
    const gate::Step step = gate::pass(
        view_of(subject), {.find = [this](const Key& key) { return sandbox_.engine().find(key); }});
    require(!step.needs_fresh_view, "a fresh view is enough");
    for (const gate::JobEvent& event : step.events) {
      require(!event.reason.empty() && !event.message.empty(), "an Event says why");
    }
    for (const gate::Write& write : step.writes) {
      if (const auto* change = std::get_if<gate::ClusterWrite>(&write)) {
        make(*change);
      } else if (!sandbox_.apply(std::get<Transaction>(write))) {
        return false;
      }
    }
    if (!step.writes.empty()) require_charged(subject);
    return !step.writes.empty();
  }

  void make(const gate::ClusterWrite& write) {
    require(objects_.contains(write.name), "the gate writes what exists", write.name);
    Json& object = objects_.at(write.name);
    if (write.verb == gate::ClusterWrite::Verb::Delete) {
      objects_.erase(write.name);
    } else {
      object = require_ok(kube::merge_patch(object, write.body), "a write is a merge patch");
    }
  }

  void require_charged(const gate::Subject& subject) const {
    const gate::View view = view_of(subject);
    if (view.kind->suspend.empty() || view.job.is_null() || gate::is_child(kinds_, view.job) ||
        gate::is_suspended_job(*view.kind, view.job) || view.job.find("status") != nullptr) {
      return;
    }
    require(view.unit && view.unit->status_as<UnitStatus>().admission,
            "a job runs only on a reservation", to_string(view.job));
  }

  manifests::KindTable kinds_;
  std::map<Text, Json> objects_;
  Sandbox sandbox_{site_without_units()};
  gate::FindJob find_job_ = [this](const manifests::KindRow& kind, const Text&, const Text& name) {
    const auto found = objects_.find(name);
    return found != objects_.end() && kinds_.find(found->second) == &kind ? found->second : Json();
  };
};

bool fuzz_jobs(std::string_view input) {
  const auto documents = codec::parse_yaml(input);
  if (!accepted(documents)) return false;
  GatedNamespace cluster;
  bool all = true;
  for (const codec::Document& document : *documents) {
    // The gate reads its table only at its start.
    const bool is_table = &document == documents->data() && document.value.find("kinds") != nullptr;
    all &= is_table ? cluster.add_kinds(document.value["kinds"]) : cluster.create(document.value);
  }
  cluster.drain();
  return all;
}

Inputs job_seeds() {
  Inputs seeds = parts_between_blank_lines(seed_file("jobs.yaml") + '\n' + seed_file("gated.yaml"));
  seeds.back().insert(0, seed_file("kinds.yaml") + "---\n");
  return seeds;
}

}  // namespace

const Target jobs_target{"jobs", fuzz_jobs, job_seeds, true};

}  // namespace sluice::fuzz
