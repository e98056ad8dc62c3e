#include "net/kube/recent_json.h"

#include <memory>
#include <vector>

#include "engine/model/limits.h"

namespace sluice::kube {
namespace {

constexpr std::size_t remembered_versions = 256;
constexpr std::size_t remembered_bytes_max = 8 * limits::kib;

struct RememberedJson {
  std::weak_ptr<const Object> version;  // A dry run may give another version the same revision.
  std::string json;
};

RememberedJson& place_for(const Object& version) {
  thread_local std::vector<RememberedJson> places(remembered_versions);
  return places[number(version.revision) % places.size()];
}

}  // namespace

void remember_json(const ObjectPtr& version, std::string_view json) {
  if (json.size() > remembered_bytes_max) return;
  RememberedJson& place = place_for(*version);
  place.version = version;
  place.json = json;
}

std::string_view recall_json(const ObjectPtr& version) {
  const RememberedJson& place = place_for(*version);
  return place.version.lock() == version ? std::string_view(place.json) : std::string_view();
}

}  // namespace sluice::kube
