#include "net/kube/table.h"

#include <utility>

#include "engine/model/syntax.h"
#include "storage/codec/json/columns.h"

namespace sluice::kube {

using codec::Json;

void write_column_definitions(std::string& out, Kind kind) {
  List<Json> definitions;
  for (const codec::Column& column : codec::columns_of(kind)) {
    const auto& [name, wide] = column.kubectl;
    if (name.empty()) continue;
    definitions.push_back(Json::object({{"name", Json::string(name)},
                                        {"type", Json::string(column.type)},
                                        {"format", Json::string(name == "Name" ? "name" : "")},
                                        {"description", Json::string("")},
                                        {"priority", Json::integer(wide ? 1 : 0)}}));
  }
  write_json(out, Json::array(definitions));
}

void write_cells(std::string& out, const Object& object, Timestamp now) {
  char separator = '[';
  for (const codec::Column& column : codec::columns_of(object.kind())) {
    if (column.kubectl.name.empty()) continue;
    out += std::exchange(separator, ',');
    // Older kubectls print a cell as it comes, control characters included.
    const Json cell = column.cell({object, now});
    write_json(out, cell.is_string() ? Json::string(printable(cell.text())) : cell);
  }
  out += ']';
}

}  // namespace sluice::kube
