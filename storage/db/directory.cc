#include "storage/db/directory.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <system_error>

#include "storage/db/bytes.h"

namespace sluice::storage {
namespace {

constexpr std::string_view identity_file = "identity";
constexpr std::string_view creating_file = "creating";
constexpr std::string_view unfinished_file = "unfinished";
constexpr std::string_view database_folder = "db";
constexpr std::string_view scratch_folder = "scratch";
constexpr std::string_view replacement_folder = "replacement.partial";
constexpr std::string_view finished_replacement_folder = "replacement";
constexpr std::string_view lock_file = "lock";
constexpr std::string_view mark_file = "mark";
constexpr std::string_view identity_prefix = "sluice store\nformat ";

// The mark is kept twice, a page apart. A write goes to the older copy, so that a torn write and a
// reader beside the writer both find the other whole.
constexpr std::size_t mark_slot_bytes = 4096;
using MarkSlots = std::array<std::optional<Revision>, 2>;

std::string encode_mark(Revision head) {
  std::string slot;
  append_value(slot, number(head));
  append_value(slot, ~number(head));
  return slot;
}

Result<MarkSlots> read_mark_slots(const Directory& directory) {
  const auto bytes = directory.disk().read(directory.file(mark_file));
  SLUICE_TRY(bytes);
  MarkSlots slots;
  ByteReader reader(*bytes);
  for (auto& slot : slots) {
    const std::string_view page = reader.bytes(mark_slot_bytes);
    const auto head = ByteReader(page).value<Revision>();
    if (page.starts_with(encode_mark(head))) slot = head;
  }
  return slots;
}

std::string encode_identity(const Identity& identity) {
  return fmt::format("{}{}\nid {}\n{}{}", identity_prefix, identity.format, to_string(identity.id),
                     identity.node != Uid{} ? "node " + to_string(identity.node) + "\n" : "",
                     identity.backup ? "backup\n" : "");
}

Uid uid_after(std::string_view text, std::string_view label) {
  const std::size_t found = text.find(label);
  if (found == std::string_view::npos) return {};
  text.remove_prefix(found + label.size());
  return parse_uid(text.substr(0, text.find('\n'))).value_or(Uid{});
}

Result<Identity> decode_identity(const Directory& directory, std::string_view text) {
  std::uint32_t format = 0;
  if (text.starts_with(identity_prefix)) {
    std::from_chars(text.data() + identity_prefix.size(), text.data() + text.size(), format);
  }
  if (format > format_version) {
    return fail(Code::Invalid,
                fmt::format("{} has storage format {}, and this sluice knows formats up to {}; use "
                            "the newer sluice that wrote it",
                            directory.path(), format, format_version));
  }
  const Identity identity{uid_after(text, "\nid "), text.ends_with("\nbackup\n"),
                          uid_after(text, "\nnode "), format};
  if (format > 0 && text == encode_identity(identity)) return identity;
  return fail(Code::Damaged, directory.file(identity_file) + " cannot be understood");
}

// A fresh volume has lost+found, and a server may have bound its socket here already.
bool is_incidental(const Directory& directory, const std::string& name) {
  struct stat info {};
  return name == lock_file || name == replacement_folder || name == "lost+found" ||
         (::stat(directory.file(name).c_str(), &info) == 0 && S_ISSOCK(info.st_mode));
}

tl::unexpected<Error> busy(const std::string& path) {
  return fail(Code::Unavailable,
              path + " is in use by another sluice process; stop it, or name another directory");
}

// A lock of the open file description: unlike flock() it can be tested without being taken, and
// unlike a process's lock it also keeps out a second store in the same process.
struct flock whole_file_lock() {
  struct flock lock {};
  lock.l_type = F_WRLCK;
  lock.l_whence = SEEK_SET;
  return lock;
}

// In a place such as /tmp anybody can take a name first, and then replace what is written below it.
Result<> require_trusted_owner(const std::string& path) {
  constexpr mode_t shared = S_ISVTX | S_IWOTH;
  struct stat found {};
  struct stat parent {};
  if (::lstat(path.c_str(), &found) != 0 || found.st_uid == ::geteuid() || found.st_uid == 0 ||
      ::stat((path.substr(0, path.rfind('/') + 1) + ".").c_str(), &parent) != 0 ||
      (parent.st_mode & shared) != shared) {
    return {};
  }
  return fail(Code::Forbidden,
              fmt::format("{} belongs to the user {}, in a directory where anybody may have made "
                          "it; name another, or run as that user",
                          path, found.st_uid));
}

}  // namespace

DirectoryLock::~DirectoryLock() {
  if (descriptor_ < 0) return;
  // Closing would not do: a child between fork and exec shares the description.
  struct flock unlock = whole_file_lock();
  unlock.l_type = F_UNLCK;
  ::fcntl(descriptor_, F_OFD_SETLK, &unlock);
  ::close(descriptor_);
}

Directory::Directory(std::string path, std::shared_ptr<Disk> disk)
    : path_(std::move(path)), disk_(disk ? std::move(disk) : Disk::real()) {
  while (path_.size() > 1 && path_.ends_with('/')) path_.pop_back();
}

std::string Directory::database() const { return file(database_folder); }

Result<Directory::Contents> Directory::contents() const {
  if (path_.empty()) return fail(Code::Invalid, "the directory's name is empty");
  const auto present = disk_->exists(path_);
  SLUICE_TRY(present);
  if (!*present) return Contents::Nothing;
  auto names = disk_->list(path_);
  SLUICE_TRY(names);
  std::erase_if(*names, [&](const std::string& name) { return is_incidental(*this, name); });
  const auto has = [&](std::string_view name) { return std::ranges::count(*names, name) > 0; };

  if (names->empty()) return Contents::Nothing;
  if (has(identity_file)) return Contents::Store;
  if (has(creating_file) || has(unfinished_file)) {
    // These may be wiped, so nothing in them may be anyone else's.
    const auto ours = has(database_folder) + has(mark_file) + has(scratch_folder) + std::size_t{1};
    if (names->size() > ours) return Contents::Foreign;
    return has(creating_file) ? Contents::Nothing : Contents::Unfinished;
  }
  if (has(database_folder) && (has(mark_file) || has(reserve_file_name))) return Contents::Store;
  const bool backup = std::ranges::any_of(
      *names, [](const std::string& name) { return name.starts_with(generation_prefix); });
  return backup ? Contents::Backup : Contents::Foreign;
}

Result<Identity> Directory::identity() const {
  if (is_being_replaced()) {
    return fail(Code::Invalid,
                path_ + " was stopped while its store was replaced; `sluice serve` completes that");
  }
  const auto found = contents();
  SLUICE_TRY(found);
  const auto refusal = [&](std::string_view why) {
    return fail(Code::Invalid, fmt::format("{} {}", path_, why));
  };
  switch (*found) {
    case Contents::Nothing:
      return refusal("holds no sluice store; name the directory that `sluice serve --data` uses");
    case Contents::Unfinished:
      return refusal("was left unfinished by a backup, restore, repair or import; run it again");
    case Contents::Backup:
      return refusal(fmt::format(
          "is a backup; make a store from it with `sluice store restore --from {} --data NEW`",
          path_));
    case Contents::Foreign:
      return refusal("is not a sluice store and is not empty; name another directory");
    case Contents::Store:
      break;
  }
  const auto text = disk_->read(file(identity_file));
  SLUICE_TRY(text);
  return decode_identity(*this, *text);
}

Directory Directory::scratch() const { return below(scratch_folder); }

Result<> Directory::require_outside(const Directory& target) const {
  if (!Disk::contains(path_, target.path())) return {};
  return fail(Code::Invalid,
              fmt::format("{} is inside {}, which is only to be read; name another directory",
                          target.path(), path_));
}

Result<DirectoryLock> Directory::lock() const {
  if (!disk_->exists(path_).value_or(true)) SLUICE_TRY(disk_->make_directory(path_));
  SLUICE_TRY(require_trusted_owner(path_));
  const std::string name = file(lock_file);
  const auto refused = [&] {
    return fail(Code::Io,
                fmt::format("cannot lock {}: {}", name, std::generic_category().message(errno)));
  };
  const int descriptor = ::open(name.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (descriptor < 0) return refused();
  DirectoryLock held(descriptor);
  struct flock request = whole_file_lock();
  if (::fcntl(descriptor, F_OFD_SETLK, &request) != 0) {
    return errno == EAGAIN || errno == EACCES ? busy(path_) : refused();
  }
  // The last holder may have stopped between making a name and syncing it.
  SLUICE_TRY(disk_->sync_parent(name));
  std::ignore = disk_->sync_parent(path_);  // It may be unreadable, or on a read-only volume.
  return held;
}

bool Directory::in_use() const {
  const int descriptor = ::open(file(lock_file).c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  struct flock query = whole_file_lock();
  const bool held = ::fcntl(descriptor, F_OFD_GETLK, &query) == 0 && query.l_type != F_UNLCK;
  ::close(descriptor);
  return held;
}

Result<> Directory::require_not_in_use() const {
  if (in_use()) return busy(path_);
  return {};
}

Result<> Directory::begin(bool empty_store) const {
  SLUICE_TRY(disk_->make_directory(path_));
  for (const std::string_view name : {database_folder, scratch_folder, mark_file, creating_file}) {
    SLUICE_TRY(disk_->remove(file(name)));
  }
  SLUICE_TRY(disk_->write(file(empty_store ? creating_file : unfinished_file), ""));
  return disk_->make_directory(database());
}

Result<> Directory::finish(const Identity& identity, Revision head) const {
  std::string slot = encode_mark(head);
  slot.resize(mark_slot_bytes);
  SLUICE_TRY(disk_->write(file(mark_file), slot + slot));
  // One rename ends the unfinished state and gives the identity.
  const bool creating = disk_->exists(file(creating_file)).value_or(false);
  const std::string marker = file(creating ? creating_file : unfinished_file);
  SLUICE_TRY(disk_->overwrite(marker, 0, encode_identity(identity)));
  return disk_->rename(marker, file(identity_file));
}

Result<> Directory::set_identity(const Identity& identity) const {
  const std::string draft = file(identity_file) + ".new";
  SLUICE_TRY(disk_->write(draft, encode_identity(identity)));
  return disk_->rename(draft, file(identity_file));
}

Result<Directory> Directory::replacement() const {
  SLUICE_TRY(disk_->remove(file(replacement_folder)));
  return below(replacement_folder);
}

Result<> Directory::replace() const {
  SLUICE_TRY(disk_->rename(file(replacement_folder), file(finished_replacement_folder)));
  return resume_replacing();
}

Result<> Directory::resume_replacing() const {
  const Directory from = below(finished_replacement_folder);
  for (const std::string_view name : {database_folder, mark_file, identity_file}) {
    const Result<bool> left = disk_->exists(from.file(name));
    SLUICE_TRY(left);
    if (!*left) continue;
    SLUICE_TRY(disk_->remove(file(name)));
    SLUICE_TRY(disk_->rename(from.file(name), file(name)));
    SLUICE_TRY(disk_->sync_parent(from.file(name)));
  }
  SLUICE_TRY(disk_->remove(file(creating_file)));
  return disk_->remove(from.path());
}

bool Directory::is_being_replaced() const {
  struct stat info {};
  return ::stat(file(finished_replacement_folder).c_str(), &info) == 0;
}

Result<Revision> Directory::read_high_water_mark() const {
  const auto slots = read_mark_slots(*this);
  SLUICE_TRY(slots);
  const std::optional<Revision> newer = std::max(slots->front(), slots->back());
  if (!newer) return fail(Code::Damaged, file(mark_file) + " cannot be understood");
  return *newer;
}

Result<> Directory::write_high_water_mark(Revision head) const {
  const auto slots = read_mark_slots(*this);
  SLUICE_TRY(slots);
  const std::size_t older = slots->front() <= slots->back() ? 0 : 1;
  return disk_->overwrite(file(mark_file), older * mark_slot_bytes, encode_mark(head));
}

Error Directory::with_advice(Error error) const {
  if (error.code == Code::Damaged) {
    // A repaired node would be a second store beside its group.
    const bool is_node = identity().value_or(Identity{}).node != Uid{};
    error.message = fmt::format(
        "{0} is damaged: {1}; {2}salvage it with `sluice store repair --data {0} --to NEW`", path_,
        error.message,
        is_node ? "empty it and start the node again, which copies the store from its group; only "
                  "if no other node has the store, "
                : "");
  } else if (error.message.find(std::generic_category().message(ENOSPC)) != std::string::npos) {
    error.message =
        fmt::format("the disk of {} is full ({}); free some space", path_, error.message);
  }
  return error;
}

}  // namespace sluice::storage
