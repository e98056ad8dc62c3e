#include "tools/gate/controller/namespaces.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <map>
#include <utility>

#include "engine/model/syntax.h"
#include "tools/gate/jobs/objects.h"

namespace sluice::gate {
namespace {

using codec::Json;

// It marks a copy, and keeps one that is being deleted for as long as the cluster has its original.
constexpr std::string_view copy_finalizer = "sluice/cluster-namespace";

constexpr client::Backoff namespace_backoff{std::chrono::milliseconds(10), std::chrono::seconds(1)};
// For what has changed in sluice, as by a restore, or in the cluster while no gate ran.
constexpr Duration comparison_interval = std::chrono::seconds(15);
const Key all_namespaces{Kind::Namespace, {}, {}};

// The operations that bring `copy` nearer to `original`. Either may be null.
std::vector<Operation> steps_toward(const Json& original, const Key& key, const ObjectPtr& copy) {
  Box<Definition> wanted = copy ? copy->definition : make_object(key).definition;
  Metadata& metadata = wanted.edit().metadata;
  const bool is_marked = std::ranges::count(metadata.finalizers, Text(copy_finalizer)) > 0;
  if (original.is_null() && !is_marked) return {};
  const bool is_going = bool(metadata.deletion_time);
  const bool must_go = original.is_null() || is_being_deleted(original);

  if (original.is_null() || (is_going && !must_go)) {
    metadata.finalizers.erase_if([](const Text& name) { return name == copy_finalizer; });
  } else if (!is_going) {
    if (!is_marked) metadata.finalizers.push_back(copy_finalizer);
    metadata.labels = {};
    for (const Json::Member& label : original["metadata"]["labels"].members()) {
      set_label(metadata.labels, label.name, label.value.text());
    }
  }
  std::vector<Operation> steps;
  if (!copy) {
    steps.emplace_back(key, op::Create{wanted});
  } else if (wanted != copy->definition) {
    steps.emplace_back(key, op::Update{wanted});
  }
  if (must_go && !is_going) steps.emplace_back(key, op::Delete{});
  if (copy && !steps.empty()) steps.front().precondition.revision = copy->revision;
  return steps;
}

}  // namespace

NamespaceFollower::NamespaceFollower(cluster::Connection cluster, client::Options sluice)
    : connection_(std::move(cluster)),
      options_(std::move(sluice)),
      queue_(namespace_backoff),
      cache_(connection_, {.resource = {"", "v1", "namespaces"},
                           .on_change = [this](const Json& before, const Json& after) {
                             const Json& either = after.is_null() ? before : after;
                             queue_.add({Kind::Namespace, {}, either["metadata"]["name"].text()});
                           }}) {
  cache_.start();
  queue_.add(all_namespaces);
  thread_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
}

NamespaceFollower::~NamespaceFollower() {
  cache_.stop();
  queue_.shut_down();
}

void NamespaceFollower::work(const std::stop_token& stop) {
  cluster::Client api(connection_, stop);
  std::string last_failure;
  while (const std::optional<Key> key = queue_.take()) {
    Result<> done;
    if (!sluice_) {
      done = client::Client::connect(options_).map([&](auto made) { sluice_ = std::move(made); });
    }
    if (done) done = *key == all_namespaces ? look_at_all() : follow(api, *key);
    if (done) {
      queue_.done(*key);
      continue;
    }
    queue_.retry(*key);
    const Error& error = done.error();
    // Another replica was quicker.
    if (error.code == Code::Conflict || error.code == Code::AlreadyExists ||
        error.code == Code::NotFound) {
      continue;
    }
    sluice_.reset();
    if (std::exchange(last_failure, error.message) != error.message && !stop.stop_requested()) {
      spdlog::warn("cannot follow the namespaces: {}", printable(error.message));
    }
  }
}

Result<> NamespaceFollower::look_at_all() {
  if (cache_.state() == cluster::Cache::State::Loading) {
    queue_.add_after(all_namespaces, namespace_backoff.longest);
    return {};
  }
  const Result<api::Page> page = sluice_->list({.kind = Kind::Namespace});
  SLUICE_TRY(page);
  std::map<Key, ObjectPtr> copies;
  for (const ObjectPtr& copy : page->objects) copies[copy->key()] = copy;
  cache_.for_each([&](const Json& original) {
    copies.try_emplace({Kind::Namespace, {}, original["metadata"]["name"].text()});
  });
  for (const auto& [key, copy] : copies) {
    if (!steps_toward(cache_.find({}, key.name), key, copy).empty()) queue_.add(key);
  }
  queue_.add_after(all_namespaces, comparison_interval);
  return {};
}

Result<> NamespaceFollower::follow(cluster::Client& api, const Key& key) {
  const Result<ObjectPtr> found = sluice_->get(key);
  if (!found && found.error().code != Code::NotFound) return tl::unexpected(found.error());
  const ObjectPtr copy = found.value_or(nullptr);
  const Json cached = cache_.find({}, key.name);
  // Made anew in the cluster, it has to wait until its old copy has been emptied.
  if (copy && copy->metadata().deletion_time && !cached.is_null() && !is_being_deleted(cached)) {
    queue_.add_after(key, std::chrono::milliseconds(250));
  }
  if (steps_toward(cached, key, copy).empty()) return {};
  const Result<Json> original = api.find(cache_.resource().path({}, key.name));
  SLUICE_TRY(original);
  Transaction transaction{steps_toward(*original, key, copy)};
  if (!transaction.operations.empty()) SLUICE_TRY(sluice_->transact(std::move(transaction)));
  return {};
}

Transaction without_new_namespaces(Transaction transaction) {
  for (Operation& operation : transaction.operations) {
    if (auto* create = std::get_if<op::Create>(&operation.action)) create->create_namespace = false;
  }
  return transaction;
}

}  // namespace sluice::gate
