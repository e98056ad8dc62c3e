#include "tools/run/command_files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "engine/model/annotations.h"
#include "engine/model/syntax.h"

namespace sluice::run {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view last_entry{"end=\0", 5};

// NAME=VALUE with a zero byte after each, as no argument or variable can have one.
std::string to_file_text(const DetachedCommand& command) {
  std::string text;
  const auto add = [&](std::string_view name, std::string_view value) {
    text.append(name).append(1, '=').append(value).append(1, '\0');
  };
  add("store", command.store);
  add("owner", command.owner);
  add("namespace", command.ns);
  add(command.is_array ? "array" : "unit", command.name);
  if (command.repeats_failures) add("repeats-failures", "");
  add("grace", std::to_string(command.grace.count()));
  add("directory", command.surroundings.directory);
  add("umask", std::to_string(command.surroundings.umask));
  for (const std::string& word : command.words) add("word", word);
  for (const std::string& variable : command.surroundings.variables) add("variable", variable);
  return text.append(last_entry);
}

Result<DetachedCommand> read_command_file(const std::string& path) {
  struct stat file {};
  if (lstat(path.c_str(), &file) != 0) return system_failure("read " + path);
  if (!S_ISREG(file.st_mode) || file.st_uid != geteuid() ||
      (file.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    return fail(Code::Forbidden, path + " is not a file that only this user can write");
  }
  const std::string text = read_small_file(path);
  DetachedCommand command;
  for (std::string_view rest = text; !rest.empty();) {
    std::string_view value = take_until(rest, '\0');
    const std::string_view name = take_until(value, '=');
    const std::int64_t number = parse_integer(value).value_or(0);
    if (name == "store") command.store = value;
    if (name == "owner") command.owner = value;
    if (name == "namespace") command.ns = value;
    if (name == "array" || name == "unit") command.name = value;
    if (name == "array") command.is_array = true;
    if (name == "repeats-failures") command.repeats_failures = true;
    if (name == "grace") command.grace = Duration(number);
    if (name == "directory") command.surroundings.directory = value;
    if (name == "umask") command.surroundings.umask = static_cast<mode_t>(number);
    if (name == "word") command.words.emplace_back(value);
    if (name == "variable") command.surroundings.variables.emplace_back(value);
  }
  // Half of a command line is another command.
  if (!text.ends_with('\0' + std::string(last_entry)) || command.words.empty()) {
    return fail(Code::Damaged, path + " is not a whole command");
  }
  return command;
}

Result<> make_directories(const std::string& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (!error) return {};
  return fail(Code::Io, fmt::format("cannot make {}: {}", path, error.message()));
}

// Empty if the unit names none, or what cannot be a file's name.
std::string_view command_id_of(const Object& unit) {
  const Text* id = find_label(unit.metadata().annotations, annotation::command);
  return id != nullptr && syntax::subdomain.allows(*id) ? id->view() : std::string_view();
}

struct flock whole_file_lock() {
  struct flock lock {};
  lock.l_type = F_WRLCK;
  return lock;
}

}  // namespace

std::optional<std::string> DetachedCommand::index_of(const Key& unit) const {
  std::string_view rest = unit.name;
  if (unit.ns.view() != ns || !take_prefix(rest, is_array ? name + '-' : name)) return std::nullopt;
  const std::string_view index = is_array ? take_digits(rest) : std::string_view();
  if (!rest.empty() || (is_array && index.empty())) return std::nullopt;
  return std::string(index);
}

// Not by XDG_STATE_HOME, which a login shell and a systemd unit seldom agree on.
Result<CommandFiles> CommandFiles::open() {
  const char* home = secure_getenv("HOME");
  if (home == nullptr || *home != '/') {
    return fail(Code::Invalid, "HOME must be an absolute path, since commands are kept there");
  }
  const std::string directory = fmt::format("{}/.local/state/sluice", home);
  SLUICE_TRY(make_directories(fs::path(directory).parent_path()));
  mkdir(directory.c_str(), S_IRWXU);
  struct stat found {};
  if (stat(directory.c_str(), &found) != 0) return system_failure("make " + directory);
  if (found.st_uid != geteuid())
    return fail(Code::Forbidden, directory + " belongs to another user");
  if (chmod(directory.c_str(), S_IRWXU) != 0)
    return system_failure("close " + directory + " to others");
  SLUICE_TRY(make_directories(directory + "/commands"));
  return CommandFiles(directory);
}

std::string CommandFiles::command_path(std::string_view id) const {
  return fmt::format("{}/commands/{}", directory_, id);
}

Result<> CommandFiles::write(const std::string& id, const DetachedCommand& command) const {
  const std::string path = command_path(id);
  const std::string text = to_file_text(command);
  const Descriptor file(
      ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (file.number() < 0) return system_failure("write " + path);
  for (std::string_view rest = text; !rest.empty();) {
    const ssize_t written = ::write(file.number(), rest.data(), rest.size());
    if (written < 0) {
      const auto failure = system_failure("write " + path);
      remove(id);
      return failure;
    }
    rest.remove_prefix(static_cast<std::size_t>(written));
  }
  const Descriptor folder(::open(command_path("").c_str(), O_RDONLY | O_CLOEXEC));
  if (fsync(file.number()) != 0 || fsync(folder.number()) != 0)
    return system_failure("write " + path);
  return {};
}

void CommandFiles::remove(const std::string& id) const { unlink(command_path(id).c_str()); }

bool CommandFiles::has_command_of(const Object& unit) const {
  const std::string_view id = command_id_of(unit);
  return !id.empty() && access(command_path(id).c_str(), F_OK) == 0;
}

Result<DetachedCommand> CommandFiles::command_of(const Object& unit) const {
  const std::string path = command_path(command_id_of(unit));
  Result<DetachedCommand> command = read_command_file(path);
  if (!command || command->index_of(unit.key())) return command;
  return fail(Code::Forbidden, path + " is the command of another unit");
}

void CommandFiles::remove_all_but(const std::set<Text>& ids,
                                  const api::ServerStatus& caller) const {
  const auto recent = fs::file_time_type::clock::now() - std::chrono::hours(1);
  std::error_code error;
  for (fs::directory_iterator entry(command_path(""), error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string id = entry->path().filename();
    std::error_code gone;
    if (ids.contains(id) || entry->last_write_time(gone) > recent) continue;
    const Result<DetachedCommand> command = read_command_file(entry->path());
    if (!command || command->store != to_string(caller.store_id) ||
        command->owner != caller.identity.view()) {
      continue;
    }
    const std::vector<Text>& seen = caller.namespaces;
    if (seen.empty() || std::ranges::count(seen, Text(command->ns)) > 0) remove(id);
  }
}

std::string CommandFiles::log_directory(const Key& unit) const {
  return fmt::format("{}/logs/{}/{}", directory_, unit.ns, unit.name);
}

std::string CommandFiles::log_path(const Object& unit) const {
  return fmt::format("{}/{}.log", log_directory(unit.key()), to_string(unit.metadata().uid));
}

Result<Descriptor> CommandFiles::open_log(const Object& unit) const {
  SLUICE_TRY(make_directories(log_directory(unit.key())));
  const std::string path = log_path(unit);
  Descriptor log(
      ::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (log.number() < 0) return system_failure("write " + path);
  return log;
}

std::optional<std::string> CommandFiles::newest_log_path(const Key& unit) const {
  std::optional<std::pair<fs::file_time_type, std::string>> newest;
  std::error_code error;
  for (fs::directory_iterator entry(log_directory(unit), error), end; !error && entry != end;
       entry.increment(error)) {
    const std::pair found(entry->last_write_time(error), entry->path().string());
    if (!newest || *newest < found) newest = found;
  }
  return newest ? std::optional(newest->second) : std::nullopt;
}

std::string CommandFiles::lock_path(Uid store) const {
  return fmt::format("{}/worker-{}.lock", directory_, to_string(store));
}

// A lock of fcntl() can be looked at without taking it, and children do not inherit it.
Result<Descriptor> CommandFiles::lock_for_worker(Uid store) const {
  const std::string path = lock_path(store);
  Descriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (file.number() < 0) return system_failure("write " + path);
  struct flock lock = whole_file_lock();
  if (fcntl(file.number(), F_SETLK, &lock) == 0) return file;
  if (errno != EAGAIN && errno != EACCES) return system_failure("lock " + path);
  return fail(Code::AlreadyExists, "another `sluice work` already runs your commands");
}

bool CommandFiles::has_worker(Uid store) const {
  const Descriptor file(::open(lock_path(store).c_str(), O_RDONLY | O_CLOEXEC));
  struct flock lock = whole_file_lock();
  return fcntl(file.number(), F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

}  // namespace sluice::run
