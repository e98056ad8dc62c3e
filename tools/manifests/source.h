#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/manifests/manifests.h"

namespace sluice::manifests {

// One object of a file, on its way to becoming a FileObject.
struct Source {
  File* file = nullptr;
  codec::Json document;
  codec::SourceLines lines;
  std::optional<Error> fault;  // The first that a Cursor met.
  bool is_from_job = false;
  Box<GroupMerge> merge;

  Error locate(Error error) const;
  void warn(std::string field, std::string_view message) const;
  void warn_of_ending(std::string_view ending) const;  // That it is left out for that reason.
};

// The API groups of the PodGroups and Queues of Volcano and kube-batch.
inline constexpr std::string_view volcano_groups =
    "scheduling.volcano.sh scheduling.incubator.k8s.io scheduling.sigs.dev";

bool is_among_words(std::string_view word, std::string_view words);  // With spaces between them.

std::string_view api_group_of(const codec::Json& document);

// "the condition TYPE" for the first of these types that is True in a status, or else empty.
Text true_condition_among(const codec::Json& status, std::string_view types);

// "file:line: subject: field: message", with the field and the subject moved into the message.
Error located(std::string_view file, const codec::SourceLines& lines, Error error);

// A place in a document of a kind that has no description. A value of the wrong type counts as
// absent and becomes the source's fault, so that a reader need check only once.
class Cursor {
 public:
  explicit Cursor(Source& source) : source_(&source), value_(&source.document) {}

  Cursor operator[](std::string_view name) const;
  Cursor entry(std::string_view key) const;  // Of labels or annotations.
  std::vector<Cursor> items() const;

  explicit operator bool() const { return !value_->is_null(); }
  const codec::Json& json() const { return *value_; }
  codec::SourceLines lines() const { return source_->lines.at(path_); }
  Text text() const;
  bool is_true() const;
  std::optional<std::int32_t> integer() const;
  std::optional<std::int32_t> count() const;  // An integer that is not negative.

  void refuse(std::string message) const;
  void warn(std::string_view message) const;
  void warn_if_set() const;  // That it has no equivalent.

 private:
  Cursor(Source& source, const codec::Json& value, std::string path)
      : source_(&source), value_(&value), path_(std::move(path)) {}
  const codec::Json& member(std::string_view name) const;

  Source* source_;
  const codec::Json* value_;
  std::string path_;
};

void allow_only(const Cursor& object, std::string_view fields);  // With spaces between them.

}  // namespace sluice::manifests
