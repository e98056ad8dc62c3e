#include "tools/serve/watched_paths.h"

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <utility>

#include "tools/manifests/expansion.h"
#include "tools/serve/log/log.h"

namespace sluice {
namespace {

constexpr int links_max = 40;  // As Linux has it.

// The file, each link on the way to it, or else the first part of the way that is missing. Links
// are how Kubernetes and git-sync publish a version.
void add_places(const std::filesystem::path& path, std::set<std::string>& places, int links = 0) {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::path whole = fs::absolute(path, error);
  fs::path reached;
  for (auto part = whole.begin(); part != whole.end(); ++part) {
    reached /= *part;
    const fs::file_status status = fs::symlink_status(reached, error);
    if (!fs::exists(status)) break;
    if (!fs::is_symlink(status)) continue;
    fs::path target = reached.parent_path() / fs::read_symlink(reached, error);
    while (++part != whole.end()) target /= *part;
    if (links < links_max) add_places(target, places, links + 1);
    break;
  }
  places.insert(reached);
}

}  // namespace

bool PathContents::operator==(const PathContents& other) const {
  return std::ranges::equal(files, other.files, [](const auto& one, const auto& another) {
    return one.name == another.name && one.text == another.text;
  });
}

Result<Contents> read_contents(std::span<const std::string> paths) {
  Contents contents;
  for (const std::string& path : paths) {
    auto files = manifests::read_paths({&path, 1});
    SLUICE_TRY(files);
    std::error_code unknown;
    contents.push_back(
        {path, path == "-" || std::filesystem::is_other(path, unknown), *std::move(files)});
  }
  return contents;
}

WatchedPaths::WatchedPaths(Loop& loop, Executor& executor, const Contents& first,
                           std::function<void(const Result<Contents>&)> on_read)
    : loop_(loop),
      executor_(executor),
      first_(std::make_shared<Contents>(first)),
      on_read_(std::move(on_read)),
      tried_(first),
      settling_(loop, [this] { look(); }),
      hang_up_(loop, SIGHUP, [this] {
        is_asked_ = true;
        look();
      }) {
  look();
}

// Off the loop.
WatchedPaths::Reading WatchedPaths::read(const Contents& first) {
  Reading reading{first};
  for (std::size_t index = 0; index < first.size(); ++index) {
    if (first[index].is_stream) continue;
    const std::string& path = first[index].path;
    add_places(path, reading.places);
    const auto found = manifests::expand_path(path).value_or(manifests::Expansion());
    for (const std::string& file : found.files) add_places(file, reading.places);
    // With the slash, what is watched is the directory's entries.
    for (const std::string& directory : found.directories) reading.places.insert(directory + "/");

    if (!reading.contents) continue;
    if (Result<Contents> one = read_contents({&path, 1})) {
      (*reading.contents)[index] = std::move(one->front());
    } else {
      reading.contents = std::move(one);
    }
  }
  return reading;
}

void WatchedPaths::watch_places() {
  const auto replaced = std::exchange(watches_, {});  // Until the new ones stand.
  for (const std::string& place : places_) {
    auto watch = FileWatch::open(loop_, place, [this] { look_soon(); });
    std::error_code unknown;
    if (watch) {
      watches_.push_back(*std::move(watch));
    } else if (std::filesystem::exists(std::filesystem::path(place).parent_path(), unknown) &&
               !std::exchange(has_warned_, true)) {
      write_log(service::Severity::Warning, watch.error().message + "; send SIGHUP after a change");
    }
  }
}

void WatchedPaths::look_soon() {
  if (!settling_.running()) settling_.start(settling_time);
}

void WatchedPaths::look() {
  if (std::exchange(is_reading_, true)) return look_soon();
  // A watch stays with its directory, which may have been replaced. It comes first, so that no
  // change falls between the reading and the watching.
  watch_places();
  const auto reading = std::make_shared<Reading>();
  executor_.run(
      Lane::Forecast, [reading, first = first_] { *reading = read(*first); },
      [this, reading, is_asked = std::exchange(is_asked_, false)] {
        is_reading_ = false;
        consider(std::move(*reading), is_asked);
      });
}

void WatchedPaths::consider(Reading reading, bool is_asked) {
  if (reading.places != places_) {
    places_ = std::move(reading.places);
    look_soon();
  }
  const bool is_new = reading.contents != tried_;
  const bool has_settled =
      std::exchange(unsettled_, std::nullopt) == std::optional(reading.contents);
  if (is_asked || (is_new && has_settled)) {
    tried_ = std::move(reading.contents);
    on_read_(tried_);
  } else if (is_new) {
    unsettled_ = std::move(reading.contents);
    settling_.start(settling_time);
  }
}

}  // namespace sluice
