#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// The system's user database, as `id` reads it. Each call may block.
namespace sluice {

struct UnixUser {
  std::string login;
  std::vector<std::uint32_t> groups;

  bool is_in(std::uint32_t group) const;
};

std::optional<UnixUser> find_unix_user(std::uint32_t uid);
std::optional<std::uint32_t> find_uid(const std::string& login);
std::optional<std::uint32_t> find_gid(const std::string& name);

}  // namespace sluice
