#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string_view>

#include "engine/model/change.h"
#include "tools/command/output.h"

// Objects and changes on stdout, in any Format. The printers stream: their memory is bounded.
namespace sluice::cli {

Option object_output_option(Format& format);
Option change_output_option(Format& format);
bool is_table(Format format);

struct ObjectStyle {
  Format format = Format::Table;
  bool with_namespace = false;  // A table's first column.
  bool with_kind = false;       // A title above each table.
  Timestamp now;                // What times waited are counted up to.
  Revision revision{};          // Of the state that the objects are from.
  std::function<std::string(const Object& unit)> start_of;  // If set, a table's START column.
};

// Tables, one for each run of a kind; a JSON or YAML `List`; or a line for each object.
class ObjectPrinter {
 public:
  explicit ObjectPrinter(const ObjectStyle& style);

  void add(const Object& object);
  void finish();  // Once, also after no object.
  std::size_t count() const { return count_; }

 private:
  void add_row(const Object& object);

  ObjectStyle style_;
  std::optional<Table> table_;
  Kind table_kind_ = Kind::Unit;
  std::size_t count_ = 0;
};

// As ObjectPrinter, but in JSON and YAML a single object is not put in a list.
void print_object(const Object& object, const ObjectStyle& style);
void print_objects(const std::vector<ObjectPtr>& objects, const ObjectStyle& style);

// "(engine)" for none. No identity can have that name.
std::string_view shown_principal(std::string_view principal);

struct ChangeStyle {
  Format format = Format::Table;  // Json and JsonLines both give a line for each change.
  bool with_time = true;          // And who made it.
  bool with_object = true;        // A table's column that names the object.
  std::size_t indent = 0;         // Of a table.
};

// In JSON and YAML: {revision, time, principal, type, cause, changes, object}. What a change has
// changed is shown if it has its previous version.
class ChangePrinter {
 public:
  explicit ChangePrinter(const ChangeStyle& style);

  void add(const Change& change, Timestamp time = {}, std::string_view principal = {});
  // For what a watch sees that is no change of the object: "existing", "left".
  void add_sighting(std::string_view type, std::string_view cause, const Object& object);
  void flush();  // Prints the rows that are held back for alignment.

 private:
  struct ChangeRow;
  void add_change_row(const ChangeRow& entry);

  ChangeStyle style_;
  Table table_;
  std::size_t count_ = 0;
};

}  // namespace sluice::cli
