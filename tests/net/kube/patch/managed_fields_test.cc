#include "net/kube/patch/managed_fields.h"

#include <gmock/gmock.h>

#include <cstring>
#include <future>

#include "net/kube/patch/apply.h"
#include "storage/codec/json/fields.h"
#include "storage/codec/json/pod_template.h"
#include "tests/storage/codec/samples.h"

namespace sluice::kube {
namespace {

using codec::Description;
using codec::Shape;

enum class Edit : std::uint8_t { Clear, Change, SetDefault };

// Edits the described value that has a given number, in the order of a walk.
class FieldEditor {
 public:
  FieldEditor(int number, Edit edit) : left_(number), edit_(edit) {}

  // False if the object has fewer values.
  bool edit(Object& object) {
    const codec::KindForm& form = codec::form_of(object.kind());
    visit(codec::description_of<Metadata>(), &object.definition.edit().metadata, nullptr);
    visit(form.spec, codec::spec_in(object.definition.edit()), nullptr);
    if (form.status != nullptr) visit(*form.status, codec::status_in(object), nullptr);
    return left_ < 0;
  }

 private:
  void visit(const Description& type, void* value, const void* usual) {
    if (type.shape == Shape::Struct && type.notation != codec::Notation::PodTemplate) {
      for (const codec::Property& property : type.properties) {
        visit(*property.type, property.in(value), property.default_value);
      }
    } else if (left_-- == 0) {
      change(type, value, edit_ == Edit::SetDefault ? usual : nullptr);
    } else if (type.element != nullptr && !is_empty(type, value)) {
      void* first = type.edit(value);
      for (std::size_t i = 0; i < type.contents(value).count; ++i) {
        visit(*type.element, type.at(first, i), nullptr);
      }
    }
  }

  void change(const Description& type, void* value, const void* usual) const {
    const bool clears = edit_ == Edit::Clear;
    if (type.notation == codec::Notation::PodTemplate) {
      codec::value_as<PodTemplate>(value) = {.json = clears ? "" : R"({"spec":{"hostIPC":true}})",
                                             .requests = {{"memory", {1}}}};
    } else if (type.element != nullptr) {
      type.fill(value, clears ? 0 : 1);
    } else if (type.shape == Shape::Text || type.shape == Shape::Bytes) {
      codec::value_as<Text>(value) =
          usual != nullptr ? codec::value_as<Text>(usual) : Text(clears ? "" : "7");
    } else if (usual != nullptr) {
      std::memcpy(value, usual, type.size);
    } else {
      std::memset(value, 0, type.size);
      *static_cast<char*>(value) = clears ? 0 : 1;
    }
  }

  int left_;
  Edit edit_;
};

// With no owner, with a creator, with a record of each field, and with records of conditions only.
std::vector<Object> with_each_sort_of_owner(Kind kind) {
  Object unowned = test::filled_object(kind);
  unowned.definition.edit().metadata.managers = {};
  unowned.status_managers = {};
  Object created = unowned;
  record_update(nullptr, created, {"creator"});
  Object recorded = unowned;
  const Object empty = make_object(unowned.key());
  for (const bool on_status : {false, true}) record_update(&empty, recorded, {"editor", on_status});
  Object reported = recorded;
  for (FieldManager& manager : reported.status_managers.edit()) {
    manager.fields.erase_if([](const ManagedField& field) {
      return !field.path.view().starts_with(".status.conditions");
    });
  }
  return {unowned, created, recorded, reported};
}

TEST(ManagedFields, AreNeverThoseOfAnotherObjectThatWasShownBefore) {
  // A new thread has shown nothing.
  const auto afresh = [](const Object& object) {
    return std::async(std::launch::async, [&] { return managed_fields_of(object, {}); }).get();
  };
  int differences = 0;
  for (const KindInfo& kind : all_kinds()) {
    for (const Object& object : with_each_sort_of_owner(kind.kind)) {
      for (const Edit edit : {Edit::Clear, Edit::Change, Edit::SetDefault}) {
        Object edited = object;
        for (int number = 0; FieldEditor(number, edit).edit(edited); ++number, edited = object) {
          const std::string before = managed_fields_of(object, {});
          const std::string after = managed_fields_of(edited, {});
          ASSERT_EQ(after, afresh(edited)) << kind.name << ", value " << number;
          if (after != before) ++differences;
        }
      }
    }
  }
  EXPECT_GT(differences, 1000);
}

}  // namespace
}  // namespace sluice::kube
