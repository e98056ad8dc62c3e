#include "tools/manifests/queues.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "engine/model/syntax.h"
#include "tools/manifests/fields.h"
#include "tools/manifests/queue_tree.h"

namespace sluice::manifests {
namespace {

using codec::Json;

constexpr StructType queue_types[] = {
    {"Root", "apiVersion kind metadata:ObjectMeta spec:Spec"},
    {"Spec",
     "weight capability deserved guarantee:Guarantee parent dequeueStrategy state reclaimable "
     "priority affinity extendClusters type"},
    {"Guarantee", "resource"},
};

bool is_foreign_queue(const Source& source) {
  return source.document["kind"].text() == "Queue" &&
         is_among_words(api_group_of(source.document), volcano_groups);
}

class QueueReader {
 public:
  QueueReader(std::vector<Source>& sources, const Options& options)
      : sources_(sources), options_(options) {}

  Result<std::vector<Source>> run() {
    SLUICE_TRY(load());
    const auto before = objects_for(tree_).value_or(std::map<Key, Json>());
    for (Source& source : sources_) {
      if (!is_foreign_queue(source)) continue;
      read(source);
      if (source.fault) return tl::unexpected(source.locate(*source.fault));
    }
    set_capacity();
    const auto objects = objects_for(tree_);
    if (!objects) {
      const Error& error = objects.error();
      return tl::unexpected(origin_of(error.subject->name).locate({error.code, error.message}));
    }
    SLUICE_TRY(add_flavor());
    for (const auto& [key, document] : *objects) {
      if (key.kind == Kind::Cohort && others_.contains(key)) {
        return tl::unexpected(origin_of(key.name).locate(
            {Code::Invalid,
             fmt::format("the cohort {} exists, and was not made from a Queue", quote(key.name))}));
      }
      const auto old = before.find(key);
      if (given_.contains(key.name) || !stored_.contains(key) || old == before.end() ||
          old->second != document) {
        add(key, document);
      }
    }
    SLUICE_TRY(warn_of_idle_weights(*objects));

    std::vector<Source> all;
    for (Source& source : sources_) {
      if (is_foreign_queue(source)) {
        std::ranges::move(made_[&source], std::back_inserter(all));
      } else {
        all.push_back(std::move(source));
      }
    }
    return all;
  }

 private:
  Result<> load() {
    if (options_.store == nullptr) return {};
    for (const Kind kind : {Kind::ClusterQueue, Kind::Cohort}) {
      const Result<std::vector<ObjectPtr>> objects = options_.store->list({.kind = kind});
      SLUICE_TRY(objects);
      for (const ObjectPtr& object : *objects) {
        const Text* record = find_label(object->metadata().annotations, queue_record);
        (record == nullptr ? others_ : stored_).insert(object->key());
        if (record == nullptr) continue;
        Source spec{.document = codec::parse_json(*record).value_or(Json())};
        QueueNode& node = tree_[object->key().name];
        read_queue_spec(Cursor(spec), node);
        (kind == Kind::Cohort ? node.has_cohort : node.has_cluster_queue) = true;
      }
    }
    stored_capacity_ = tree_[root_queue].capability;
    return {};
  }

  void read(Source& source) {
    check_document(source, "Root", queue_types, true, options_.unknown_fields);
    const Cursor root(source);
    const Cursor spec = root["spec"];
    const Text name = root["metadata"]["name"].text();
    if (name.empty()) root["metadata"]["name"].refuse("is required");
    if (first_ == nullptr) first_ = &source;
    if (!given_.insert_or_assign(name, &source).second) {
      root["metadata"]["name"].warn("it replaces an earlier Queue of this name");
    }
    read_queue_spec(spec, tree_[name]);
    if (name != root_queue) read_hierarchy(root["metadata"]["annotations"], name);
    if (spec["reclaimable"] && !spec["reclaimable"].is_true()) spec["reclaimable"].warn_if_set();
    if (spec["priority"].integer().value_or(0) != 0) spec["priority"].warn_if_set();
    for (const auto* field : {"affinity", "extendClusters"}) spec[field].warn_if_set();
  }

  // Volcano's older form: "root/eng/prod" with the weights "1/2/8". The last part is the Queue, and
  // each before it becomes a cohort such as "root-eng".
  void read_hierarchy(const Cursor& annotations, const Text& name) {
    const Cursor path = annotations.entry("volcano.sh/hierarchy");
    const Cursor weights = annotations.entry("volcano.sh/hierarchy-weights");
    if (!path) return;
    if (tree_[name].parent != root_queue) return path.warn("is ignored, since spec.parent is set");
    const Text path_text = path.text();
    const Text weights_text = weights.text();
    std::string_view parts = path_text;
    std::string_view numbers = weights_text;
    if (std::ranges::count(parts, '/') != std::ranges::count(numbers, '/')) {
      return weights.refuse("must have one weight for each part of the hierarchy");
    }
    // Volcano puts the root before a path that lacks it.
    if (parts == root_queue || parts.starts_with("root/")) {
      take_until(parts, '/');
      take_until(numbers, '/');
    }
    for (Text parent = root_queue; !parts.empty();) {
      const std::string_view part = take_until(parts, '/');
      const std::int64_t weight = parse_integer(trim(take_until(numbers, '/'))).value_or(0);
      if (weight < 1 || weight > INT32_MAX)
        return weights.refuse("must be whole numbers of 1 or more");
      const Text own = parts.empty() ? name : Text(fmt::format("{}-{}", parent.view(), part));
      if (!syntax::subdomain.allows(own)) {
        return path.refuse(
            fmt::format("gives the name {}, which must be {}", quote(own), syntax::subdomain.rule));
      }
      QueueNode& node = tree_[own];
      if (!parts.empty() && !weighed_.insert(own).second && node.weight != weight) {
        weights.warn(
            fmt::format("gives {} another weight than an earlier Queue, whose counts", quote(own)));
      } else {
        node.weight = static_cast<std::int32_t>(weight);
      }
      node.parent = std::exchange(parent, own);
    }
  }

  void set_capacity() {
    Amounts& capacity = tree_[root_queue].capability;
    if (capacity.empty()) capacity = stored_capacity_;
    if (!options_.capacity.empty()) capacity = {};
    for (const ResourceQuantity& each : options_.capacity) {
      add_to(capacity, each.name, to_amount(each.name, each.quantity.value()));
    }
  }

  Source& origin_of(const Text& name) {
    const auto found = given_.find(name);
    return found == given_.end() ? *first_ : *found->second;
  }

  void add_document(Source& origin, Json document) {
    made_[&origin].push_back({origin.file, std::move(document), origin.lines});
  }

  // A flavor that exists keeps its spec.
  Result<> add_flavor() {
    const Key key{Kind::ResourceFlavor, {}, queue_flavor};
    const auto is_it = [&](const Source& source) {
      return source.document["kind"].text() == info(key.kind).name &&
             source.document["metadata"]["name"].text() == key.name;
    };
    const Result<ObjectPtr> stored = find_stored(key);
    SLUICE_TRY(stored);
    if (!*stored && std::ranges::none_of(sources_, is_it)) add_document(*first_, document_for(key));
    return {};
  }

  Result<ObjectPtr> find_stored(const Key& key) const {
    if (options_.store == nullptr) return nullptr;
    return options_.store->find({&key, 1}).map([](const std::vector<ObjectPtr>& found) {
      return found.empty() ? nullptr : found.front();
    });
  }

  void add(const Key& key, Json document) {
    Source& origin = origin_of(key.name);
    if (key.kind == Kind::Cohort || !given_.contains(key.name))
      return add_document(origin, document);
    const Json& queue = origin.document;
    for (const Text& state : {queue["spec"]["state"].text(), queue["status"]["state"].text()}) {
      if (is_among_words(state, "Closed Closing"))
        document.edit("spec").set("stopPolicy", Json::string("Hold"));
    }
    add_document(origin, document);
    // Their Queues serve every namespace, and ours serve one.
    std::set<Text> spaces{options_.ns};
    for (const Source& source : sources_) {
      const Text& ns = source.document["metadata"]["namespace"].text();
      if (!ns.empty() && source.document["spec"]["queueName"].text() == key.name) spaces.insert(ns);
    }
    for (const Text& ns : spaces) {
      Json local = document_for({Kind::LocalQueue, ns, key.name});
      local.edit("spec").set("clusterQueue", Json::string(key.name));
      add_document(origin, std::move(local));
    }
  }

  Result<> warn_of_idle_weights(const std::map<Key, Json>& objects) {
    const bool has_capacity = !tree_[root_queue].capability.empty();
    for (const auto& [name, source] : given_) {
      const QueueNode& node = tree_[name];
      if (objects.contains({Kind::Cohort, {}, name}) || !node.deserved.empty()) continue;
      if (!has_capacity && node.capability.empty() && node.guarantee.empty()) {
        source->warn("spec.weight",
                     "weights have no quota to divide; apply the Queues with --capacity, as "
                     "cpu=64,memory=1Ti");
        return {};
      }
      if (!has_capacity || options_.store == nullptr) continue;
      const Result<ObjectPtr> settings = find_stored({Kind::Settings, {}, settings_name});
      SLUICE_TRY(settings);
      if (!*settings || !(*settings)->spec_as<Box<Settings>>()->fair_sharing) {
        source->warn("spec.weight", "weights count only under `sluice serve --fair-sharing`");
      }
      return {};
    }
    return {};
  }

  std::vector<Source>& sources_;
  const Options& options_;
  QueueTree tree_;
  Amounts stored_capacity_;
  std::set<Key> stored_;  // Made from Queues.
  std::set<Key> others_;
  std::map<Text, Source*> given_;
  std::set<Text> weighed_;
  Source* first_ = nullptr;
  std::map<const Source*, std::vector<Source>> made_;
};

}  // namespace

Result<std::vector<Source>> with_queues_converted(std::vector<Source> sources,
                                                  const Options& options) {
  if (std::ranges::any_of(sources, is_foreign_queue)) return QueueReader(sources, options).run();
  if (!options.capacity.empty()) {
    return fail(
        Code::Invalid,
        "--capacity is for the Queues of Volcano and kube-batch, and these files have none");
  }
  return sources;
}

}  // namespace sluice::manifests
