#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "net/service/executor.h"
#include "net/service/watch/watch.h"
#include "storage/db/disk.h"

namespace sluice::test {

// What lies between the product and its disk, its executor and its subscribers. This one passes
// everything on. A planted fault is a subclass, so the product needs no switch for it.
class Wiring {
 public:
  using Files = std::shared_ptr<rocksdb::FileSystem>;
  using Events = std::span<const service::Event>;

  Wiring() = default;
  Wiring(const Wiring&) = delete;
  Wiring& operator=(const Wiring&) = delete;
  virtual ~Wiring() = default;

  virtual Files wrap(const Files& files) { return files; }
  virtual void finish_job(const Task& done) { done(); }
  virtual Events deliver(Events events) { return events; }
};

// "skipped-sync", "publish-before-sync", "kept-assumption" or "dropped-event"; for an empty name,
// no fault. Null for any other.
std::unique_ptr<Wiring> wiring_with(std::string_view fault);

}  // namespace sluice::test
