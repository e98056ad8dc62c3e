#include "net/loop/descriptors.h"

#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

namespace sluice {
namespace {

// The store keeps up to 256 files open, and a backup some more. Under a low limit it gets half.
constexpr rlim_t reserved_max = 320;
constexpr rlim_t kept_for_refusals = 16;

}  // namespace

// The system always hands out the lowest free number, so connections that are kept below a number
// leave all the higher ones, and nothing has to be counted.
Descriptors descriptors_left() {
  const int lowest_free = eventfd(0, EFD_CLOEXEC);
  if (lowest_free < 0) return Descriptors::Reserved;
  close(lowest_free);
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlim_t left = limit.rlim_cur - static_cast<rlim_t>(lowest_free);
  const rlim_t reserved = std::min(reserved_max, limit.rlim_cur / 2);
  if (left <= reserved) return Descriptors::Reserved;
  return left <= reserved + kept_for_refusals ? Descriptors::Scarce : Descriptors::Plenty;
}

void allow_all_descriptors() {
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace sluice
