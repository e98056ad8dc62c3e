#pragma once

#include "tests/net/service/fixture.h"

namespace sluice::test {

// A service that keeps no large field longer than it must.
class OnDiskTest : public ServiceTest {
 protected:
  OnDiskTest() { memory.cache_bytes = 0; }

  static std::string large(char fill) { return std::string(5000, fill); }
  static UnitBuilder carrier(std::string_view name, char fill = 'p') {
    return unit(name).with([&](UnitSpec& spec) { spec.payload = large(fill); });
  }
  static std::string payload_of(const ObjectPtr& unit) {
    return unit->spec_as<UnitSpec>().payload.str();
  }
  static std::string result_in(const ObjectPtr& unit) {
    return progress_of(unit->status_as<UnitStatus>()).result.str();
  }

  void let_go() { executor.pass(2s); }  // Of all that the store has folded by then.
  void restart() {
    crash();
    start();
  }
  std::uint64_t reads() const { return service->memory_stats().unit_reads; }

  // With a payload of p and a result of r.
  void finish_on_disk(std::string_view name) {
    commit(create(carrier(name)));
    commit({unit_key(name), op::Finish{.result = large('r')}});
    let_go();
  }

  std::vector<std::string> names(Filter filter = units()) {
    std::vector<std::string> found;
    api::ListPage request{std::move(filter)};
    do {
      const api::Page page = run(list(request)).value();
      for (const ObjectPtr& each : page.objects) found.push_back(each->key().name.str());
      request.from = page.next;
      request.as_of = page.revision;
    } while (request.from);
    return found;
  }
};

}  // namespace sluice::test
