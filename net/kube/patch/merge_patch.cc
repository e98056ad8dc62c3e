#include <fmt/core.h>

#include "net/kube/patch/members.h"
#include "net/kube/patch/patch.h"

namespace sluice::kube {
namespace {

using codec::Json;

constexpr std::size_t unindexed_edits_max = 16;

void merge_into(Json& target, const Json& patch, bool with_directives) {
  if (!patch.is_object()) {
    target = patch;
    return;
  }
  const Text directive = with_directives ? patch["$patch"].text() : Text();
  if (!directive.empty() && directive != "merge") target = Json();
  if (directive == "delete") return;
  MemberEditor members(target, patch.members().size());
  bool removes = false;
  for (const Json::Member& member : patch.members()) {
    if (with_directives && member.name.view().starts_with('$')) continue;
    Json& value = members[member.name];
    merge_into(value, member.value, with_directives);
    removes = removes || value.is_null();
  }
  if (removes) members.remove_nulls();
}

// Of a finalizer or an owner reference.
const Text& identity_of(const Json& item) {
  return item.is_object() ? item["uid"].text() : item.text();
}

// What the patch of the metadata makes of its list `name`.
Json merged_list(const Json& metadata, const Json& patch, std::string_view name) {
  std::map<Text, Json> by_identity;
  for (const Json& item : metadata[name].items()) by_identity[identity_of(item)] = item;
  for (const Json& item : patch[name].items())
    merge_into(by_identity[identity_of(item)], item, true);
  for (const Json& item : patch[fmt::format("$deleteFromPrimitiveList/{}", name)].items()) {
    by_identity.erase(identity_of(item));
  }
  List<Json> items;
  for (const Json* order :
       {&patch[fmt::format("$setElementOrder/{}", name)], &metadata[name], &patch[name]}) {
    for (const Json& item : order->items()) {
      Json taken = std::exchange(by_identity[identity_of(item)], Json());
      if (!taken.is_null()) items.push_back(std::move(taken));
    }
  }
  return Json::array(std::move(items));
}

Result<> check_is_object(const Json& patch) {
  if (patch.is_object()) return {};
  return fail(Code::Malformed, fmt::format("the patch must be an object, not {}", describe(patch)));
}

}  // namespace

MemberEditor::MemberEditor(Json& object, std::size_t edits)
    : object_(object), is_indexed_(edits > unindexed_edits_max) {
  const List<Json::Member>& members = object_.edit_members();
  for (std::size_t i = 0; is_indexed_ && i < members.size(); ++i) index_[members[i].name] = i;
}

Json& MemberEditor::operator[](const Text& name) {
  if (!is_indexed_) return object_.edit(name);
  const auto found = index_.find(name);
  List<Json::Member>& members = object_.edit_members();
  return found == index_.end() ? members.push_back({name, {}}).value
                               : members.edit()[found->second].value;
}

void MemberEditor::remove_nulls() {
  object_.edit_members().erase_if(
      [](const Json::Member& member) { return member.value.is_null(); });
}

Result<Json> merge_patch(Json document, const Json& patch) {
  SLUICE_TRY(check_is_object(patch));
  merge_into(document, patch, false);
  return document;
}

Result<Json> strategic_patch(Json document, const Json& patch) {
  SLUICE_TRY(check_is_object(patch));
  Json resolved = patch;
  const Json& metadata = patch["metadata"];
  for (const std::string_view name : {"finalizers", "ownerReferences"}) {
    const Json* list = metadata.find(name);
    if (!metadata.is_object() || (list != nullptr && !list->is_array())) continue;
    Json merged = merged_list(document["metadata"], metadata, name);
    resolved.edit("metadata").set(name, merged.items().empty() ? Json() : std::move(merged));
  }
  merge_into(document, resolved, true);
  return document;
}

}  // namespace sluice::kube
