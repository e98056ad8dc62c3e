#include "engine/lifecycle/apply.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/books/unit_state.h"
#include "engine/model/annotations.h"
#include "engine/model/syntax.h"

namespace sluice {
namespace {

// The stored metadata, with what `applied` names added or replaced.
Box<Definition> overlaid(const Definition& stored, Box<Definition> applied) {
  Metadata& metadata = applied.edit().metadata;
  for (Labels Metadata::*map : {&Metadata::labels, &Metadata::annotations}) {
    for (const Label& label : std::exchange(metadata.*map, stored.metadata.*map)) {
      set_label(metadata.*map, label.name, label.value);
    }
  }
  for (const Text& name : std::exchange(metadata.finalizers, stored.metadata.finalizers)) {
    if (std::ranges::count(metadata.finalizers, name) == 0) metadata.finalizers.push_back(name);
  }
  if (metadata.owner_references.empty())
    metadata.owner_references = stored.metadata.owner_references;
  metadata.managers = stored.metadata.managers;
  return applied;
}

template <class KindSpec, class Member>
void keep(Member KindSpec::*member, const Spec& stored, Spec& applied) {
  auto* spec = std::get_if<KindSpec>(&applied);
  const auto* old = std::get_if<KindSpec>(&stored);
  if (spec != nullptr && old != nullptr) spec->*member = old->*member;
}

void keep_suspension(const Spec& stored, Spec& applied) {
  keep(&UnitSpec::active, stored, applied);
  keep(&ClusterQueueSpec::stop_policy, stored, applied);
  keep(&LocalQueueSpec::stop_policy, stored, applied);
}

constexpr const char* deletion_field = "metadata.deletionTimestamp";

Result<> require_staying(const Object& stored, Books& books) {
  const Key& key = stored.key();
  // Each start applies the settings, and must get past that.
  if (key.kind == Kind::Settings) return {};
  if (!stored.metadata().deletion_time && !books.is_terminating(key.ns)) return {};
  return tl::unexpected(
      Error{.code = Code::Conflict,
            .message = fmt::format("it is being deleted{}; apply it again once it is gone",
                                   stored.metadata().deletion_time ? "" : " with its namespace"),
            .field = deletion_field,
            .subject = key});
}

bool have_same_origin(const Definition& a, const Definition& b) {
  const auto values_of = [&](std::string_view name) {
    return std::pair(find_label(a.metadata.annotations, name),
                     find_label(b.metadata.annotations, name));
  };
  const auto [kind, other_kind] = values_of(annotation::job_kind);
  if (kind == nullptr || other_kind == nullptr) return kind == other_kind;
  // A unit may have the kind alone.
  const auto [group, other_group] = values_of(annotation::job_api_group);
  return *kind == *other_kind &&
         (group == nullptr || other_group == nullptr || *group == *other_group);
}

bool is_same_work(const UnitSpec& a, const UnitSpec& b) {
  const auto same_pods = [](const PodSet& x, const PodSet& y) {
    return x.name == y.name && x.count == y.count && x.pod.fingerprint == y.pod.fingerprint &&
           x.pod.requests == y.pod.requests;
  };
  return a.queue_name == b.queue_name && a.payload == b.payload &&
         std::ranges::equal(a.pod_sets, b.pod_sets, same_pods);
}

Result<> require_same_unit(const Object& stored, const Definition& applied) {
  const auto* spec = std::get_if<UnitSpec>(&applied.spec);
  if (stored.kind() != Kind::Unit || spec == nullptr) return {};
  if (!have_same_origin(*stored.definition, applied)) {
    return fail(
        Code::Conflict,
        fmt::format("{} stands for a {}, which this {} would replace; rename one, or "
                    "delete the unit first",
                    to_string(stored.key()), origin_of(*stored.definition), origin_of(applied)));
  }
  if (is_finished(stored) && !is_same_work(spec_of(stored), *spec)) {
    return fail(Code::Conflict, finished_notice(stored.key()));
  }
  return {};
}

}  // namespace

bool is_due_to_deletion(const Error& refusal) {
  const bool is_in_going_namespace =
      refusal.code == Code::Forbidden && refusal.field == "metadata.namespace";
  return refusal.operation && (refusal.field == deletion_field || is_in_going_namespace);
}

std::string origin_of(const Definition& unit) {
  const Text* kind = find_label(unit.metadata.annotations, annotation::job_kind);
  if (kind == nullptr) return std::string(info(Kind::Unit).name);
  const Text* group = find_label(unit.metadata.annotations, annotation::job_api_group);
  return printable(*kind) + (group == nullptr ? "" : " of " + printable(*group));
}

std::string finished_notice(const Key& unit) {
  return fmt::format("{} has finished and will not run again; delete it first, or use another name",
                     to_string(unit));
}

Written apply_to(Draft& draft, const ObjectPtr& before, const op::Apply& apply) {
  SLUICE_TRY(require_staying(*before, draft.books()));
  SLUICE_TRY(require_same_unit(*before, *apply.definition));
  Box<Definition> definition = overlaid(*before->definition, apply.definition);
  if (apply.keep_suspension) keep_suspension(before->definition->spec, definition.edit().spec);
  return write_definition(draft, before, std::move(definition));
}

}  // namespace sluice
