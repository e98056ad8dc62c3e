#include "tools/bench/harness/timing.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <system_error>

namespace sluice::bench {

double Samples::percentile(double percent) {
  if (values_.empty()) return 0;
  const auto rank = std::lround(std::ceil(percent / 100 * static_cast<double>(values_.size())));
  const auto place = values_.begin() + std::max(rank, 1L) - 1;
  std::nth_element(values_.begin(), place, values_.end());
  return *place;
}

Result<double> bare_sync_micros(const std::string& path) {
  const std::string bytes(1024, 'x');
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR);
  const Stopwatch stopwatch;
  const bool synced = file >= 0 && write(file, bytes.data(), bytes.size()) == std::ssize(bytes) &&
                      fdatasync(file) == 0;
  const double micros = stopwatch.micros();
  const int error = errno;
  close(file);
  if (synced) return micros;
  return fail(Code::Io, "cannot write " + path + ": " + std::generic_category().message(error));
}

}  // namespace sluice::bench
