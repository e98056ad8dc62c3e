#include "tools/serve/run_marker.h"

#include <tuple>

#include "tools/serve/log/log.h"

// A full disk must not keep the server from starting for the sake of a line in the log, so failures
// are ignored.
namespace sluice {
namespace {

constexpr std::string_view marker_file = "running";

}  // namespace

void RunMarker::set(Revision head) {
  if (std::exchange(is_set_, true)) return;
  const std::string file = directory_.file(marker_file);
  if (directory_.disk().exists(file).value_or(false)) {
    write_log(service::Severity::Warning, "unclean start: the last server did not close the store",
              {{"revision", std::to_string(number(head))}});
  } else {
    std::ignore = directory_.disk().write(file, "");
  }
}

void RunMarker::clear() {
  if (is_set_) std::ignore = directory_.disk().remove(directory_.file(marker_file));
}

}  // namespace sluice
