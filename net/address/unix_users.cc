#include "net/address/unix_users.h"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>

namespace sluice {
namespace {

constexpr std::size_t user_entry_bytes_max = 1U << 14U;
constexpr std::size_t group_entry_bytes_max = 1U << 22U;  // It lists all members.

}  // namespace

bool UnixUser::is_in(std::uint32_t group) const { return std::ranges::count(groups, group) > 0; }

std::optional<UnixUser> find_unix_user(std::uint32_t uid) {
  std::vector<char> strings(user_entry_bytes_max);
  passwd entry{};
  passwd* found = nullptr;
  getpwuid_r(uid, &entry, strings.data(), strings.size(), &found);
  if (found == nullptr) return std::nullopt;
  std::vector<gid_t> groups(static_cast<std::size_t>(sysconf(_SC_NGROUPS_MAX)) + 1);
  int count = static_cast<int>(groups.size());
  if (getgrouplist(entry.pw_name, entry.pw_gid, groups.data(), &count) < 0) return std::nullopt;
  return UnixUser{entry.pw_name, {groups.begin(), groups.begin() + count}};
}

std::optional<std::uint32_t> find_uid(const std::string& login) {
  std::vector<char> strings(user_entry_bytes_max);
  passwd entry{};
  passwd* found = nullptr;
  getpwnam_r(login.c_str(), &entry, strings.data(), strings.size(), &found);
  return found != nullptr ? std::optional(found->pw_uid) : std::nullopt;
}

std::optional<std::uint32_t> find_gid(const std::string& name) {
  std::vector<char> strings(group_entry_bytes_max);
  group entry{};
  group* found = nullptr;
  getgrnam_r(name.c_str(), &entry, strings.data(), strings.size(), &found);
  return found != nullptr ? std::optional(found->gr_gid) : std::nullopt;
}

}  // namespace sluice
