#pragma once

#include <deque>
#include <string>

namespace sluice::run {

// Lines for stderr that wait while it takes none, as behind a pager or after Ctrl-S. A process that
// blocked there would neither renew its lease nor give the quota back.
class Notices {
 public:
  Notices() = default;
  Notices(const Notices&) = delete;
  Notices& operator=(const Notices&) = delete;
  ~Notices();  // Writes the rest, however long that takes.

  void add(std::string line);
  void write_what_fits();

 private:
  std::deque<std::string> lines_;
};

}  // namespace sluice::run
