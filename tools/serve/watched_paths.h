#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "net/loop/file_watch.h"
#include "net/service/executor.h"
#include "tools/manifests/paths.h"

namespace sluice {

// A file that changed by itself must read the same twice, this far apart. Half of one may be valid,
// and mean something else than the whole.
inline constexpr Duration settling_time = std::chrono::milliseconds(500);

// The manifests that one path stood for at one moment.
struct PathContents {
  std::string path;
  bool is_stream = false;  // The standard input or a pipe, which can be read only once.
  std::vector<manifests::FileText> files;

  bool operator==(const PathContents& other) const;
};

using Contents = std::vector<PathContents>;

Result<Contents> read_contents(std::span<const std::string> paths);

// Reads the paths again, off the loop, on SIGHUP and when they may have changed. It does not poll.
class WatchedPaths {
 public:
  // `on_read` is called after each SIGHUP, and whenever another result than the last has settled.
  WatchedPaths(Loop& loop, Executor& executor, const Contents& first,
               std::function<void(const Result<Contents>&)> on_read);

 private:
  struct Reading {
    Result<Contents> contents;
    std::set<std::string> places;  // Where a change would show.
  };

  static Reading read(const Contents& first);
  void watch_places();
  void look_soon();
  void look();
  void consider(Reading reading, bool is_asked);

  Loop& loop_;
  Executor& executor_;
  std::shared_ptr<const Contents> first_;
  std::function<void(const Result<Contents>&)> on_read_;
  Result<Contents> tried_;
  std::optional<Result<Contents>> unsettled_;
  std::set<std::string> places_;
  std::vector<std::unique_ptr<FileWatch>> watches_;
  bool is_reading_ = false;
  bool is_asked_ = false;
  bool has_warned_ = false;
  Timer settling_;
  Signal hang_up_;
};

}  // namespace sluice
