#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <future>
#include <vector>

#include "tests/support/system_call.h"

namespace sluice::test {

struct User {
  uid_t uid;  // And the number of its primary group.
  std::vector<gid_t> groups;
};

// These two are in the user database of every Debian, each with a group of its own.
inline const User daemon_user{1};
inline const User bin_user{2};

// Only root can, and not the root of a user namespace that has no other users.
inline bool can_change_user() {
  return std::async(std::launch::async, [] { return syscall(SYS_setresuid, 1, 1, 1) == 0; }).get();
}

// Calls `work` on a thread that is that user. Unlike the C library's, the kernel's calls change
// only one thread.
template <class Work>
auto as_user(const User& user, Work work) {
  const auto changed = [&] {
    checked(syscall(SYS_setgroups, user.groups.size(), user.groups.data()), "setgroups");
    checked(syscall(SYS_setresgid, user.uid, user.uid, user.uid), "setresgid");
    checked(syscall(SYS_setresuid, user.uid, user.uid, user.uid), "setresuid");
    return work();
  };
  return std::async(std::launch::async, changed).get();
}

}  // namespace sluice::test
