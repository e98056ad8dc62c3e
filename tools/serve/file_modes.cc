#include "tools/serve/file_modes.h"

#include <fmt/core.h>
#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <limits>
#include <optional>
#include <system_error>

#include "engine/model/syntax.h"

namespace sluice {
namespace {

// False if it is ours and cannot be changed. The root of a mounted volume is often somebody else's,
// and then the modes of what we make in it have to do.
bool restrict_entry(const std::filesystem::path& path) {
  struct stat found {};
  if (lstat(path.c_str(), &found) != 0 || found.st_uid != geteuid()) return true;
  const bool is_directory = S_ISDIR(found.st_mode);
  if (!is_directory && !S_ISREG(found.st_mode)) return true;
  const mode_t mode = is_directory ? S_IRWXU : S_IRUSR | S_IWUSR;
  const bool done = (found.st_mode & ALLPERMS) == mode || chmod(path.c_str(), mode) == 0;
  return done || errno == ENOENT;  // A compaction may have removed it.
}

}  // namespace

Result<GroupId> find_group(std::string_view text) {
  std::optional<std::int64_t> id = parse_integer(text);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): options are read before any thread starts.
  if (const group* named = getgrnam(std::string(text).c_str())) id = named->gr_gid;
  if (!id || *id < 0 || *id >= std::numeric_limits<GroupId>::max()) {
    return fail(Code::Invalid, "there is no group " + quote(text));
  }
  const auto found = static_cast<GroupId>(*id);
  if (geteuid() == 0 || found == getegid() || group_member(found) != 0) return found;
  return fail(Code::Invalid, "this user is not a member of the group " + quote(text));
}

Result<> restrict_directory(const std::string& directory) {
  namespace fs = std::filesystem;
  const auto refused = [](const fs::path& path) {
    return fail(Code::Io, fmt::format("cannot set who may read {}: {}", path.native(),
                                      std::generic_category().message(errno)));
  };
  // The dot follows a link to the directory.
  if (!restrict_entry(fs::path(directory) / ".")) return refused(directory);
  std::error_code error;
  fs::recursive_directory_iterator entry(directory, fs::directory_options::skip_permission_denied,
                                         error);
  for (; !error && entry != end(entry); entry.increment(error)) {
    if (!restrict_entry(*entry)) return refused(*entry);
  }
  return {};
}

bool is_readable_by_all(const std::string& file) {
  struct stat found {};
  return stat(file.c_str(), &found) == 0 && (found.st_mode & S_IROTH) != 0;
}

}  // namespace sluice
