#include "tools/run/notices.h"

#include <poll.h>
#include <unistd.h>

#include <utility>

#include "tools/command/output.h"

namespace sluice::run {

Notices::~Notices() {
  for (const std::string& line : lines_) report(line);
}

void Notices::add(std::string line) {
  lines_.push_back(std::move(line));
  write_what_fits();
}

void Notices::write_what_fits() {
  for (pollfd output{STDERR_FILENO, POLLOUT, 0}; !lines_.empty() && poll(&output, 1, 0) > 0;) {
    report(lines_.front());
    lines_.pop_front();
  }
}

}  // namespace sluice::run
