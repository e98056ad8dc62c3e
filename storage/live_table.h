#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "storage/db/database.h"
#include "storage/fold.h"
#include "storage/live_rows.h"

namespace sluice::storage {

using FinishedTotals = std::map<Text, live::Totals>;  // By namespace.
Result<FinishedTotals> read_finished_totals(Cursor& live);

// Null if the unit of that live::name_of() has no row.
Result<std::optional<live::Finished>> find_finished_row(Database& database, std::string_view name);

// Writes the table `live`, which follows from the objects. It has what a start loads: each object
// but the finished units, without its large fields. Of those it has the names, by name and by time.
class LiveTable {
 public:
  LiveTable(Database& database, FinishedTotals totals)
      : database_(database), batch_(database), totals_(std::move(totals)) {}

  // For a new store.
  Result<> add(const Object& object);

  // Brings it to the fold's end, in batches of about `batch_rows`. Requires that `current` is at
  // least that far. After a crash, rows may be ahead of the position until the head is reached.
  enum class Rows : std::uint8_t { AtThePosition, MayBeAhead };
  Result<> write(const Fold& fold, std::size_t batch_rows, Rows rows);
  Result<> finish(const JournalPosition& position);

 private:
  Result<> write_object(std::string_view id, const Fold::Folded& object, Rows rows);
  Result<> restore_from_current(std::string_view id);
  void put_definition(std::string_view id, Object object);
  void put_status(std::string_view id, const ObjectRecords& records);
  void erase_object(std::string_view id);
  void put_finished(std::string_view name, const live::Finished& row);
  void erase_finished(std::string_view name, const live::Finished& row);
  live::Totals& edit_totals(std::string_view name);
  Result<> write_expiry_rows(std::size_t batch_rows);
  Result<> write_batch();

  Database& database_;
  Database::Batch batch_;
  FinishedTotals totals_;
  std::set<Text> edited_;                 // Totals go out with the rows that they count.
  std::vector<std::string> expiry_keys_;  // Yet to be written.
  std::string last_name_;                 // Of the unit before, in this fold.
};

}  // namespace sluice::storage
