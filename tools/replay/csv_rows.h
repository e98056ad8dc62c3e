#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/error.h"

namespace sluice::replay {

// Splits CSV text, whose lines end with LF, into rows of cells.
class CsvRows {
 public:
  using Cells = std::vector<std::string>;

  CsvRows(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  // The next row that is not empty, or no cells at the end. Cells are trimmed, and the empty ones
  // at the end of a row are dropped.
  Result<Cells> next();
  std::size_t line() const { return row_line_; }  // On which that row starts.
  char separator() const { return separator_; }

 private:
  Result<std::string> take_cell();
  std::string_view take_plain();

  std::string_view rest_;
  char separator_;
  std::size_t line_ = 1;
  std::size_t row_line_ = 1;
};

}  // namespace sluice::replay
