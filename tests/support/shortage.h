#pragma once

#include <sys/resource.h>

#include <string>

#include "tests/support/server.h"

// Ways to make a real server run short of a resource.
namespace sluice::test {

// Sets the soft limit, and returns the one before.
rlim_t limit_resource(Server& server, decltype(RLIMIT_NOFILE) resource, rlim_t value);

// Holds up the syncs of a server that was started with its launcher, which then writes "the disk
// has stalled" to stderr. It preloads a library, and so does not work under a sanitizer.
class StallingDisk {
 public:
  StallingDisk();
  StallingDisk(const StallingDisk&) = delete;
  StallingDisk& operator=(const StallingDisk&) = delete;
  ~StallingDisk();

  Arguments launcher() const;
  void stall() const;
  void resume() const;

 private:
  TemporaryDirectory directory_;
  std::string gate_path_ = directory_.write("gate", "");
  int gate_;
};

}  // namespace sluice::test
