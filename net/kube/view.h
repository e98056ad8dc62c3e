#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "engine/model/object.h"
#include "net/kube/routes.h"

namespace sluice::kube {

// The form in which a client wants objects: whole, as metadata alone, or as the rows of a Table.
// The writers append JSON.
class View {
 public:
  // The first form in the Accept header that is served, if any. `include_object` is the query
  // parameter that says what a row holds.
  static std::optional<View> negotiate(const Resource& resource, std::string_view accept,
                                       std::string_view include_object);

  bool shows_whole_objects() const { return !table_ && detail_ == Detail::Whole; }
  bool is_default() const {
    return shows_whole_objects() && !resource_.is_v1beta1 && !resource_.form.events_group;
  }

  // One object on its own. A watch leaves the columns out after its first event.
  void write_object(std::string& out, const Object& object, bool with_columns = true) const;

  // A list's metadata comes last, so that it can be sent before its end is known. The caller puts
  // commas between the items.
  void begin_list(std::string& out, bool with_columns = true) const;
  void write_item(std::string& out, const Object& object) const;
  static void end_list(std::string& out, Revision revision, std::string_view continue_token = {});

  void write_bookmark(std::string& out, Revision revision, bool ends_initial_events) const;

 private:
  enum class Detail : std::uint8_t { None, Metadata, Whole };

  View(const Resource& resource, bool table, Detail detail)
      : resource_(resource), table_(table), detail_(detail) {}

  void open_document(std::string& out, std::string_view kind_suffix) const;

  Resource resource_;
  bool table_;
  Detail detail_;
};

}  // namespace sluice::kube
