#include "tests/support/disk/unsynced_changes.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "tests/support/files.h"
#include "tests/support/temporary_directory.h"

namespace sluice::test {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t sector_bytes = 512;

std::string directory_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

bool is_within(const std::string& path, const std::string& top) {
  return path.starts_with(top) && (path.size() == top.size() || path[top.size()] == '/');
}

std::uint64_t size_of(const std::string& file) {
  return fs::is_regular_file(file) ? fs::file_size(file) : 0;
}

void zero_some_sectors(const std::string& file, std::size_t from, SeededRandom& rng) {
  std::string bytes = read_file(file);
  for (std::size_t end = 0; from < bytes.size(); from = end) {
    end = std::min(bytes.size(), from - from % sector_bytes + sector_bytes);
    if (rng.one_in(2)) bytes.replace(from, end - from, end - from, 0);
  }
  write_file(file, bytes);
}

}  // namespace

UnsyncedChanges::Naming UnsyncedChanges::before_naming(const std::string& path,
                                                       const std::string& moved_from) const {
  if (!fs::is_regular_file(path)) return {path, moved_from};
  const auto synced = synced_sizes_.find(path);
  return {path, moved_from, read_file(path),
          synced != synced_sizes_.end() ? synced->second : size_of(path)};
}

void UnsyncedChanges::named(Naming naming) {
  synced_sizes_.erase(naming.path);
  if (!naming.moved_from.empty()) move_below(naming.moved_from, naming.path);
  namings_.push_back(std::move(naming));
}

void UnsyncedChanges::directory_removed(const std::string& path) {
  std::erase_if(namings_, [&](const Naming& naming) { return is_within(naming.path, path); });
}

void UnsyncedChanges::synced_directory(const std::string& directory) {
  std::erase_if(namings_,
                [&](const Naming& naming) { return directory_of(naming.path) == directory; });
}

void UnsyncedChanges::lose(std::uint64_t bytes_kept) {
  take_back_names([](const std::string&) { return true; });
  for (const auto& [file, synced] : std::exchange(synced_sizes_, {})) {
    if (size_of(file) > synced + bytes_kept) fs::resize_file(file, synced + bytes_kept);
  }
}

void UnsyncedChanges::lose(SeededRandom& rng) {
  std::map<std::string, bool> reached_the_kept;
  take_back_names([&](const std::string& directory) {
    bool& reached = reached_the_kept[directory];
    reached = reached || rng.one_in(3);
    return !reached;
  });
  for (const auto& [file, synced] : std::exchange(synced_sizes_, {})) {
    if (size_of(file) <= synced) continue;
    const std::uint64_t unsynced = size_of(file) - synced;
    const std::uint64_t kept = rng.one_in(2) ? rng.any() % unsynced : rng.below(2) * unsynced;
    fs::resize_file(file, synced + kept);
    if (file.ends_with(".log") && rng.one_in(2)) zero_some_sectors(file, synced, rng);
  }
}

// The newest first.
void UnsyncedChanges::take_back_names(const std::function<bool(const std::string&)>& is_lost) {
  while (!namings_.empty()) {
    const Naming naming = std::move(namings_.back());
    namings_.pop_back();
    if (!is_lost(directory_of(naming.path)) || !fs::exists(directory_of(naming.path))) continue;
    if (naming.moved_from.empty()) {
      fs::remove_all(naming.path);
    } else if (fs::exists(naming.path)) {
      fs::rename(naming.path, naming.moved_from);
      move_below(naming.path, naming.moved_from);
    }
    if (!naming.old_bytes) continue;
    write_file(naming.path, *naming.old_bytes);
    synced_sizes_[naming.path] = naming.old_synced_size;
  }
}

// What is known of a file, or of all that a directory holds, follows it to its new name.
void UnsyncedChanges::move_below(const std::string& from, const std::string& to) {
  const auto moved = [&](const std::string& path) {
    return is_within(path, from) ? to + path.substr(from.size()) : path;
  };
  for (const auto& [file, size] : std::map(synced_sizes_)) {
    if (!is_within(file, from)) continue;
    synced_sizes_.erase(file);
    synced_sizes_[moved(file)] = size;
  }
  for (Naming& naming : namings_) {
    if (!is_within(directory_of(naming.path), from)) continue;
    naming.path = moved(naming.path);
    naming.moved_from = moved(naming.moved_from);
  }
}

}  // namespace sluice::test
