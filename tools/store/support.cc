#include "tools/store/support.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

#include "tools/cli/names.h"
#include "tools/command/paths.h"

namespace sluice::store {
namespace {

constexpr std::chrono::milliseconds progress_interval{200};
constexpr std::string_view erase_line = "\r\x1b[K";

}  // namespace

Option data_option(std::string& directory) {
  return {"--data", "DIR", "The store", into_absolute(directory), Use::Required};
}

Option new_data_option(std::string& directory) {
  return {"--data", "NEW", "The new store; missing or empty", into_absolute(directory),
          Use::Required};
}

Option at_option(storage::PointInTime& point) {
  return {"--at", "WHEN", "As of a revision, a time, or so long ago (default: the newest state)",
          cli::into_as_of(point)};
}

Option report_option(Format& format) {
  return output_option(format, {Format::Table, Format::Json});
}

Result<storage::ReadOnlyStore> open_to_read(const std::string& directory) {
  auto store = storage::open_read_only(directory);
  SLUICE_TRY(store);
  if (store->in_use) {
    report(fmt::format("{} is in use; reading up to its high-water mark, revision {}", directory,
                       number(store->snapshot.head())));
  }
  if (!store->torn_log.empty()) {
    report(store->torn_log + " ends in an unfinished write, which the next start will drop");
  }
  return store;
}

ProgressLine::~ProgressLine() {
  if (shown_) fmt::print(stderr, "{}", erase_line);
}

storage::Progress ProgressLine::callback() {
  if (!stderr_is_terminal()) return {};
  return [this](std::string_view activity, std::uint64_t count) {
    const auto now = std::chrono::steady_clock::now();
    if (now - last_ < progress_interval) return true;
    last_ = now;
    shown_ = true;
    fmt::print(stderr, "{}{} {}", erase_line, count, activity);
    return true;
  };
}

storage::Progress ProgressLine::callback_beside_output() {
  return ::isatty(STDOUT_FILENO) == 1 ? storage::Progress() : callback();
}

std::string format_size(std::uint64_t bytes) {
  if (bytes < limits::kib) return fmt::format("{} B", bytes);
  auto amount = static_cast<double>(bytes) / limits::kib;
  std::string_view prefixes = "KMGTPE";
  for (; amount >= limits::kib; prefixes.remove_prefix(1)) amount /= limits::kib;
  return fmt::format("{:.1f} {}iB", amount, prefixes.front());
}

codec::Json json_count(std::uint64_t count) {
  return codec::Json::integer(static_cast<std::int64_t>(count));
}

codec::Json json_revision(Revision revision) {
  return codec::Json::string(std::to_string(number(revision)));
}

codec::Json json_lines(const std::vector<std::string>& lines) {
  List<codec::Json> items;
  for (const std::string& line : lines) items.push_back(codec::Json::string(line));
  return codec::Json::array(std::move(items));
}

void print_json(const codec::Json& document) { print(codec::to_pretty_string(document)); }

codec::Json to_json(const std::string& directory, const storage::Incarnation& store) {
  return codec::Json::object({{"directory", codec::Json::string(directory)},
                              {"storeId", codec::Json::string(to_string(store.id))},
                              {"head", json_revision(store.head)},
                              {"objects", json_count(store.objects)}});
}

void print_incarnation(const std::string& directory, const storage::Incarnation& store) {
  print_line(fmt::format("{} is the new store {}, with {} at revision {}", directory,
                         to_string(store.id), counted(store.objects, "object"),
                         number(store.head)));
}

void warn_of_running_jobs(Revision revision) {
  report(fmt::format(
      "warning: jobs admitted after revision {} may still be running, and are not charged here",
      number(revision)));
}

}  // namespace sluice::store
