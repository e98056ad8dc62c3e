#include "tools/cli/cluster/job_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "engine/model/annotations.h"
#include "engine/model/syntax.h"
#include "tools/cli/source.h"
#include "tools/gate/jobs/names.h"
#include "tools/manifests/kind_table.h"

namespace sluice::cli {
namespace {

struct NamedJob {
  std::string kind;   // In lower case.
  std::string group;  // Empty for any.
  std::string name;

  bool is(std::string_view its_group, std::string_view its_kind, std::string_view its_name) const {
    return name == its_name && kind == lower_case(its_kind) &&
           (group.empty() || group == its_group);
  }
};

// A kind that is not built in needs its group, which tells it from a slip of the pen.
std::optional<NamedJob> job_named_by(std::string_view word) {
  std::string_view type = take_until(word, '/');
  if (word.empty() || parse_kind(type)) return std::nullopt;
  const std::string kind = lower_case(take_until(type, '.'));
  NamedJob job{kind, std::string(type), std::string(word)};
  for (const manifests::KindRow& row : manifests::KindTable::built_in().rows()) {
    if (kind != lower_case(row.kind) && kind != row.resource.view()) continue;
    job.kind = lower_case(row.kind);
    // As for kubectl, a plain `job` is not Volcano's.
    if (type.empty() && row.special == manifests::KindRow::Special::BatchJob) {
      job.group = row.group.str();
    }
    return job;
  }
  return type.empty() ? std::nullopt : std::optional(job);
}

bool is_unit_of(const Object& unit, const NamedJob& job) {
  const Metadata& metadata = unit.metadata();
  const auto noted = [&](std::string_view key, std::string_view otherwise) {
    const Text* value = find_label(metadata.annotations, key);
    return value == nullptr ? otherwise : value->view();
  };
  const auto is_the_job = [&](const OwnerReference& owner) {
    std::string_view version = owner.api_version;
    return job.is(take_until(version, '/'), owner.kind, owner.name);
  };
  // A unit that `sluice apply` has made has no owner, and has its job's name.
  return std::ranges::any_of(metadata.owner_references, is_the_job) ||
         job.is(noted(annotation::job_api_group, job.group), noted(annotation::job_kind, {}),
                noted(gate::names::job_name, unit.key().name));
}

// Null if there is none. The unit of an earlier job of that name may still be there.
Result<ObjectPtr> newest_unit_of(Source& source, api::ListPage request, const NamedJob& job) {
  ObjectPtr newest;
  do {
    const Result<api::Page> page = source.call(request);
    SLUICE_TRY(page);
    for (const ObjectPtr& unit : page->objects) {
      if (!is_unit_of(*unit, job)) continue;
      if (!newest || newest->metadata().creation_time < unit->metadata().creation_time) {
        newest = unit;
      }
    }
    request.as_of = page->revision;
    request.from = page->next;
  } while (request.from);
  return newest;
}

}  // namespace

Result<Targets> with_units_of_jobs(Targets targets, const Invocation& invocation,
                                   const api::AsOf& as_of) {
  for (std::string& word : targets.words) {
    const std::optional<NamedJob> job = job_named_by(word);
    if (!job) continue;
    Result<Source> source = Source::open(invocation);
    SLUICE_TRY(source);
    const Result<ObjectPtr> unit = newest_unit_of(
        *source, {.filter = {.kind = Kind::Unit, .ns = targets.ns}, .as_of = as_of}, *job);
    SLUICE_TRY(unit);
    if (!*unit) {
      return fail(
          Code::NotFound,
          fmt::format("{} has no unit in namespace {}; if it exists, its Events may say why",
                      quote(word), targets.ns.view()));
    }
    word = short_reference((*unit)->key());
  }
  return targets;
}

}  // namespace sluice::cli
