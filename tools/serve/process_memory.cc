#include "tools/serve/process_memory.h"

#include <sys/types.h>
#include <uv.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>
#include <string_view>

#include "engine/model/syntax.h"

#ifdef SLUICE_JEMALLOC
#include <jemalloc/jemalloc.h>
#endif

namespace sluice {
namespace {

#ifdef SLUICE_JEMALLOC
// A failure costs only the memory that would have been given back.
template <class T>
void set_allocator_option(const char* name, T value) {
  mallctl(name, nullptr, nullptr, &value, sizeof value);
}
#endif

void release_freed_memory() {
#ifdef SLUICE_JEMALLOC
  const std::string purge = "arena." + std::to_string(MALLCTL_ARENAS_ALL) + ".purge";
  mallctl(purge.c_str(), nullptr, nullptr, nullptr, 0);
#endif
}

std::size_t resident_memory() {
  std::size_t bytes = 0;
  return uv_resident_set_memory(&bytes) == 0 ? bytes : 0;
}

// A container may see its own group as the top, so the lower ones need not exist.
std::size_t least_limit(std::filesystem::path folder, std::string_view group, const char* file) {
  std::size_t least = std::numeric_limits<std::size_t>::max();
  for (const std::filesystem::path& part : "." / std::filesystem::path(group).relative_path()) {
    folder /= part;
    std::size_t limit = 0;
    if (std::ifstream(folder / file) >> limit) least = std::min(least, limit);  // Or it is "max".
  }
  return least;
}

}  // namespace

// libuv reads the limits of version 2 only from its release 1.45 on, and never those of a parent.
std::size_t available_memory(const std::string& root) {
  const std::uint64_t machine = uv_get_total_memory();  // 0 if it is unknown.
  std::size_t least = machine > 0 ? machine : std::numeric_limits<std::size_t>::max();
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    std::string_view group = line;  // "0::/a/b", or in version 1 "4:memory:/a/b".
    take_until(group, ':');
    const std::string_view controllers = take_until(group, ':');
    if (controllers.empty()) {
      least = std::min(least, least_limit(root + "/sys/fs/cgroup", group, "memory.max"));
    } else if (controllers == "memory") {
      least = std::min(least,
                       least_limit(root + "/sys/fs/cgroup/memory", group, "memory.limit_in_bytes"));
    }
  }
  return least;
}

void release_freed_memory_in_background() {
#ifdef SLUICE_JEMALLOC
  // The usual ten seconds let a flood pile up more than a small limit has room for.
  constexpr ssize_t decay_ms = 1000;
  set_allocator_option("arenas.dirty_decay_ms", decay_ms);  // For the arenas to come.
  set_allocator_option("arena.0.dirty_decay_ms", decay_ms);
  set_allocator_option("max_background_threads", std::size_t{1});
  set_allocator_option("background_thread", true);
#endif
}

bool is_resident_above(std::size_t bytes) {
  if (resident_memory() <= bytes - bytes / 5) return false;
  release_freed_memory();
  return resident_memory() > bytes;
}

}  // namespace sluice
