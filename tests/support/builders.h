#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "engine/model/transaction.h"

// Objects for tests, with a default for every field that a case does not care about.
namespace sluice::test {

Key unit_key(std::string_view name, std::string_view ns = default_namespace);
Key local_queue_key(std::string_view name, std::string_view ns = default_namespace);
Key key_of(Kind kind, std::string_view name);  // For a kind that is not namespaced.

template <class Self, class SpecType>
class Builder {
 public:
  explicit Builder(Key key) : object_(make_object(std::move(key))) {}

  Self& in_namespace(std::string_view ns) {
    object_.definition.edit().key.ns = ns;
    return self();
  }
  Self& label(std::string_view name, std::string_view value) {
    set_label(object_.definition.edit().metadata.labels, name, value);
    return self();
  }
  Self& annotation(std::string_view name, std::string_view value) {
    set_label(object_.definition.edit().metadata.annotations, name, value);
    return self();
  }
  Self& finalizer(std::string_view name) {
    object_.definition.edit().metadata.finalizers.push_back(name);
    return self();
  }
  Self& with(const std::function<void(SpecType&)>& edit) {
    edit(spec());
    return self();
  }

  const Object& object() const { return object_; }
  operator Box<Definition>() const { return object_.definition; }

 protected:
  SpecType& spec() { return object_.edit_spec<SpecType>(); }

 private:
  Self& self() { return static_cast<Self&>(*this); }

  Object object_;
};

// One pod that asks for nothing, in the local queue "q". Its template has no JSON text.
class UnitBuilder : public Builder<UnitBuilder, UnitSpec> {
 public:
  explicit UnitBuilder(std::string_view name);

  UnitBuilder& in(std::string_view local_queue);
  UnitBuilder& priority(std::int32_t value);
  UnitBuilder& priority_class(std::string_view name);
  UnitBuilder& claimable(ClaimPolicy policy = {});
  // Adds a pod set. The calls below are about the last one.
  UnitBuilder& pod_set(std::string_view name);
  UnitBuilder& request(std::string_view resource, std::string_view quantity);
  UnitBuilder& cpu(int cores);
  UnitBuilder& pods(std::int32_t count, std::optional<std::int32_t> min_count = {});
  UnitBuilder& spot();
  UnitBuilder& placement(Placement where);

 private:
  PodSet& last();
};

struct Limits {
  std::optional<int> borrowing;
  std::optional<int> lending;
};

// Adds a resource to a flavor's quotas. A new flavor joins the group that covers the resource.
void add_quota(List<ResourceGroup>& groups, std::string_view flavor, std::string_view resource,
               std::string_view nominal, Limits limits);

// Open to every namespace.
class QueueBuilder : public Builder<QueueBuilder, ClusterQueueSpec> {
 public:
  explicit QueueBuilder(std::string_view name);

  QueueBuilder& quota(std::string_view flavor, std::string_view resource, std::string_view nominal,
                      Limits limits = {});
  QueueBuilder& cpu(int cores, Limits limits = {});  // In the flavor "f".
  QueueBuilder& cohort(std::string_view name);
  QueueBuilder& strict();
  QueueBuilder& preempts(PreemptionPolicy policy = PreemptionPolicy::LowerPriority);
  QueueBuilder& reclaims(PreemptionPolicy policy = PreemptionPolicy::Any);
  QueueBuilder& weight(std::string_view value);
  QueueBuilder& check(std::string_view name, List<Text> on_flavors = {});
};

class CohortBuilder : public Builder<CohortBuilder, CohortSpec> {
 public:
  explicit CohortBuilder(std::string_view name);

  CohortBuilder& parent(std::string_view name);
  CohortBuilder& cpu(int cores, Limits limits = {});  // In the flavor "f".
};

template <class SpecType>
class PlainBuilder : public Builder<PlainBuilder<SpecType>, SpecType> {
 public:
  using Builder<PlainBuilder, SpecType>::Builder;
};

inline UnitBuilder unit(std::string_view name) { return UnitBuilder(name); }
inline QueueBuilder cluster_queue(std::string_view name) { return QueueBuilder(name); }
inline CohortBuilder cohort(std::string_view name) { return CohortBuilder(name); }
PlainBuilder<LocalQueueSpec> local_queue(std::string_view name, std::string_view cluster_queue);
PlainBuilder<FlavorSpec> flavor(std::string_view name);
PlainBuilder<CheckSpec> admission_check(std::string_view name);
PlainBuilder<NamespaceSpec> name_space(std::string_view name);
PlainBuilder<PriorityClassSpec> priority_class(std::string_view name, std::int32_t value);
Box<Definition> settings(const Settings& values);

// op::Create and op::Apply. Both create a missing namespace.
Operation create(const Box<Definition>& definition);
Operation upsert(const Box<Definition>& definition);

// Applies the flavor "f", the cluster queue, and a local queue of the same name in `default`.
Transaction working_queue(const QueueBuilder& queue);

}  // namespace sluice::test
