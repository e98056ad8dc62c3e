#include "tools/cli/printer.h"

#include <fmt/core.h>

#include "engine/model/syntax.h"
#include "storage/codec/json/objects.h"
#include "storage/codec/json/yaml.h"
#include "tools/cli/columns.h"
#include "tools/cli/history/differences.h"
#include "tools/cli/names.h"

namespace sluice::cli {
namespace {

using codec::Json;

// A table is aligned, and printed, in parts of this many rows.
constexpr std::size_t rows_held_max = 1000;
constexpr std::size_t differences_shown_max = 4;  // Unless the table is wide.

// All of a list that comes before its first item.
void print_list_opening(const ObjectStyle& style) {
  if (style.format == Format::Json) {
    print(
        fmt::format("{{\n  \"apiVersion\": \"v1\",\n  \"kind\": \"List\",\n  \"metadata\": {{\n"
                    "    \"resourceVersion\": \"{}\"\n  }},\n  \"items\": [",
                    number(style.revision)));
  } else if (style.format == Format::Yaml) {
    print(fmt::format("apiVersion: v1\nkind: List\nmetadata:\n  resourceVersion: \"{}\"\nitems:",
                      number(style.revision)));
  }
}

void print_json_item(const Json& item) {
  const std::string text = codec::to_pretty_string(item);
  for (std::string_view rest = text; !rest.empty();) {
    print("\n    ");
    print(take_until(rest, '\n'));
  }
}

// The cells of a change's row that the style shows.
std::vector<std::string> change_row(const ChangeStyle& style, std::array<std::string, 7> cells) {
  const std::array shown{true, style.with_time, style.with_time, style.with_object, true, true,
                         true};
  std::vector<std::string> row;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (shown.at(i)) row.push_back(std::move(cells.at(i)));
  }
  return row;
}

Json differences_json(const std::vector<Difference>& differences) {
  List<Json> items;
  for (const Difference& each : differences) {
    items.push_back(Json::object(
        {{"path", Json::string(each.path)}, {"old", each.before}, {"new", each.after}}));
  }
  return Json::array(std::move(items));
}

}  // namespace

Option object_output_option(Format& format) {
  return output_option(format, {Format::Table, Format::Wide, Format::Json, Format::JsonLines,
                                Format::Yaml, Format::Name});
}

Option change_output_option(Format& format) {
  return output_option(
      format, {Format::Table, Format::Wide, Format::Json, Format::JsonLines, Format::Yaml});
}

bool is_table(Format format) { return format == Format::Table || format == Format::Wide; }

ObjectPrinter::ObjectPrinter(const ObjectStyle& style) : style_(style) {
  print_list_opening(style_);
}

void ObjectPrinter::add(const Object& object) {
  if (is_table(style_.format)) {
    add_row(object);
  } else if (style_.format == Format::Name) {
    print_line(short_reference(object.key()));
  } else if (style_.format == Format::JsonLines) {
    std::string line;
    codec::write_object(line, object);
    print(line + '\n');
  } else if (style_.format == Format::Json) {
    print(count_ == 0 ? "" : ",");
    print_json_item(codec::to_json(object));
  } else {
    print(count_ == 0 ? "\n" : "");
    print(codec::to_yaml(Json::array({codec::to_json(object)})));
  }
  ++count_;
}

void ObjectPrinter::add_row(const Object& object) {
  const Key& key = object.key();
  std::vector<std::string> headings;
  std::vector<std::string> row;
  std::vector<Cell> cells = cells_of(object, style_.now);
  if (style_.start_of && key.kind == Kind::Unit) {
    cells.insert(cells.end() - 1, Cell{"START", style_.start_of(object)});  // Before the message.
  }
  cells.insert(cells.begin(), Cell{"NAME", key.name.str()});
  if (style_.with_namespace && !key.ns.empty())
    cells.insert(cells.begin(), Cell{"NAMESPACE", key.ns.str()});
  for (Cell& cell : cells) {
    if (cell.wide && style_.format != Format::Wide) continue;
    headings.emplace_back(cell.heading);
    row.push_back(std::move(cell.text));
  }
  if (table_ && table_kind_ != key.kind) {
    table_->print_rows();
    table_.reset();
    print("\n");
  }
  if (!table_) {
    if (style_.with_kind) print_line(fmt::format("{}:", info(key.kind).name));
    table_.emplace(std::move(headings));
    table_kind_ = key.kind;
  }
  table_->add(std::move(row));
  if ((count_ + 1) % rows_held_max == 0) table_->print_rows();
}

void ObjectPrinter::finish() {
  if (table_) table_->print_rows();
  if (style_.format == Format::Json) print(count_ == 0 ? "]\n}\n" : "\n  ]\n}\n");
  if (style_.format == Format::Yaml && count_ == 0) print(" []\n");
}

void print_object(const Object& object, const ObjectStyle& style) {
  if (style.format == Format::Json) {
    print(codec::to_pretty_string(codec::to_json(object)));
  } else if (style.format == Format::Yaml) {
    print(codec::to_yaml(codec::to_json(object)));
  } else {
    ObjectPrinter printer(style);
    printer.add(object);
    printer.finish();
  }
}

void print_objects(const std::vector<ObjectPtr>& objects, const ObjectStyle& style) {
  if (objects.size() == 1) {
    print_object(*objects.front(), style);
    return;
  }
  ObjectPrinter printer(style);
  for (const ObjectPtr& object : objects) printer.add(*object);
  printer.finish();
}

std::string_view shown_principal(std::string_view principal) {
  return principal.empty() ? "(engine)" : principal;
}

struct ChangePrinter::ChangeRow {
  const Object& object;
  std::string_view type;
  std::string_view cause;
  Timestamp time;
  std::string_view principal;
  std::vector<Difference> differences;
};

ChangePrinter::ChangePrinter(const ChangeStyle& style)
    : style_(style),
      table_(change_row(style, {"REVISION", "TIME", "BY", "OBJECT", "CHANGE", "PHASE",
                                style.with_time ? "DETAILS" : "REASON"}),
             style.indent) {
  // Rows that come one at a time should seldom widen a column.
  if (!style.with_time)
    table_.widen(
        change_row(style, {"", "", "", std::string(24, ' '), "bookkeeping", "admitted", ""}));
}

void ChangePrinter::add(const Change& change, Timestamp time, std::string_view principal) {
  add_change_row({*change.object, to_string(change.type), to_string(change.cause), time, principal,
                  differences_of(change)});
}

void ChangePrinter::add_sighting(std::string_view type, std::string_view cause,
                                 const Object& object) {
  add_change_row({.object = object, .type = type, .cause = cause});
}

void ChangePrinter::add_change_row(const ChangeRow& entry) {
  const Object& object = entry.object;
  const std::string time = style_.with_time ? format_timestamp(entry.time, 3) : "";
  if (is_table(style_.format)) {
    const bool is_unit = object.kind() == Kind::Unit;
    std::string details = style_.format == Format::Wide
                              ? summarize(entry.differences)
                              : summarize(entry.differences, differences_shown_max);
    if (details.empty() && is_unit) details = explanation(object);
    table_.add(change_row(
        style_,
        {std::to_string(number(object.revision)), time,
         std::string(shown_principal(entry.principal)), to_string(object.key()),
         std::string(entry.cause.empty() || entry.type == "left" ? entry.type : entry.cause),
         std::string(is_unit ? to_string(phase_of(object)) : ""), std::move(details)}));
    if (++count_ % rows_held_max == 0) table_.print_rows();
    return;
  }
  Json record = Json::object();
  record.set("revision", Json::string(std::to_string(number(object.revision))));
  if (style_.with_time) record.set("time", Json::string(time));
  if (!entry.principal.empty()) record.set("principal", Json::string(entry.principal));
  record.set("type", Json::string(entry.type));
  if (!entry.cause.empty()) record.set("cause", Json::string(entry.cause));
  if (!entry.differences.empty()) record.set("changes", differences_json(entry.differences));
  record.set("object", codec::to_json(object));
  print(style_.format == Format::Yaml ? "---\n" + codec::to_yaml(record)
                                      : codec::to_string(record) + '\n');
}

void ChangePrinter::flush() {
  if (count_ > 0) table_.print_rows();
  flush_output();
}

}  // namespace sluice::cli
