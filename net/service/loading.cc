#include "net/service/loading.h"

#include <future>
#include <utility>
#include <vector>

namespace sluice::service {
namespace {

// A smaller store, as a simulation has, is loaded on the calling thread alone.
constexpr std::size_t objects_in_a_load = 8192;

}  // namespace

// A second thread files each load of objects while this one decodes the next.
Result<> load_engine(storage::Snapshot& snapshot, Engine& engine,
                     const std::function<bool()>& is_interrupted) {
  const auto file = [&engine](std::vector<ObjectPtr> objects) {
    for (ObjectPtr& object : objects) engine.put({.object = std::move(object)});
  };
  std::vector<ObjectPtr> decoded;
  std::future<void> filing;
  const Result<> scanned = snapshot.scan({}, snapshot.head(), [&](ObjectPtr object) -> Result<> {
    if (is_interrupted()) return fail(Code::Unavailable, "interrupted");
    decoded.push_back(std::move(object));
    if (decoded.size() < objects_in_a_load) return {};
    if (filing.valid()) filing.get();
    filing = std::async(file, std::exchange(decoded, {}));
    return {};
  });
  if (filing.valid()) filing.get();
  SLUICE_TRY(scanned);
  file(std::move(decoded));
  engine.skip_to(snapshot.head());
  return {};
}

}  // namespace sluice::service
