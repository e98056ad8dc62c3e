#include "net/loop/local_peer.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <limits>
#include <vector>

#include "net/address/unix_users.h"

namespace sluice {
namespace {

// In a user namespace, the kernel shows all users that are not mapped into it as this one.
std::optional<uid_t> read_overflow_uid() {
  std::uint64_t mapped = 0;
  std::ifstream map("/proc/self/uid_map");
  for (std::uint64_t inside = 0, outside = 0, count = 0; map >> inside >> outside >> count;) {
    mapped += count;
  }
  if (mapped == std::numeric_limits<uid_t>::max()) return std::nullopt;
  uid_t overflow = 65534;
  std::ifstream("/proc/sys/kernel/overflowuid") >> overflow;
  return overflow;
}

template <class IsMember>
Peer peer_with_uid(uid_t uid, IsMember is_member) {
  static const std::optional<uid_t> overflow_uid = read_overflow_uid();
  if (uid == overflow_uid) return {};
  if (uid == 0 || uid == geteuid()) return {.uid = uid, .user = LocalUser::Owner};
  return {.uid = uid, .user = is_member() ? LocalUser::Member : LocalUser::Stranger};
}

bool is_in_group(uid_t uid, gid_t group) {
  const std::optional<UnixUser> user = find_unix_user(uid);
  return user && user->is_in(group);
}

// One end of a TCP connection, in network byte order.
struct End {
  std::uint8_t family = 0;
  std::uint16_t port = 0;
  std::array<std::uint32_t, 4> host{};
};

std::optional<End> end_of(int socket, decltype(getpeername) get_name) {
  union {
    sockaddr any;
    sockaddr_in v4;
    sockaddr_in6 v6;
  } name{};
  socklen_t size = sizeof name;
  if (get_name(socket, &name.any, &size) != 0) return std::nullopt;
  if (name.any.sa_family == AF_INET)
    return End{AF_INET, name.v4.sin_port, {name.v4.sin_addr.s_addr}};
  End end{AF_INET6, name.v6.sin6_port};
  std::memcpy(end.host.data(), &name.v6.sin6_addr, sizeof end.host);
  return end;
}

// See sock_diag(7). The kernel answers within the call that sends the question.
std::optional<inet_diag_msg> find_socket(const End& local, const End& remote) {
  struct {
    nlmsghdr head;
    inet_diag_req_v2 body;
  } question{{.nlmsg_len = sizeof question,
              .nlmsg_type = SOCK_DIAG_BY_FAMILY,
              .nlmsg_flags = NLM_F_REQUEST},
             {.sdiag_family = local.family,
              .sdiag_protocol = IPPROTO_TCP,
              .id = {.idiag_sport = local.port,
                     .idiag_dport = remote.port,
                     .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
  std::ranges::copy(local.host, question.body.id.idiag_src);
  std::ranges::copy(remote.host, question.body.id.idiag_dst);
  struct {
    nlmsghdr head;
    inet_diag_msg body;  // The attributes that follow are cut off.
  } answer{};

  const int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
  if (kernel < 0) return std::nullopt;
  const bool answered = send(kernel, &question, sizeof question, 0) == sizeof question &&
                        recv(kernel, &answer, sizeof answer, MSG_DONTWAIT) == sizeof answer;
  close(kernel);
  if (!answered || answer.head.nlmsg_type != SOCK_DIAG_BY_FAMILY) return std::nullopt;
  return answer.body;
}

// What is left of a closed socket has no inode, and may report the uid 0. If nothing is left, the
// kernel answers with whatever listens on that port.
bool is_held_open(const inet_diag_msg& found) {
  const int state = found.idiag_state;
  return found.idiag_inode != 0 &&
         (state == TCP_ESTABLISHED || state == TCP_FIN_WAIT1 || state == TCP_FIN_WAIT2);
}

}  // namespace

Peer unix_peer(int socket, std::optional<std::uint32_t> group) {
  ucred user{};
  socklen_t size = sizeof user;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &user, &size) != 0) return {};
  return peer_with_uid(user.uid, [&] { return group.has_value(); });  // By the socket's mode.
}

Peer loopback_peer(int socket, std::optional<std::uint32_t> group) {
  const std::optional<End> ours = end_of(socket, getsockname);
  const std::optional<End> theirs = end_of(socket, getpeername);
  if (!ours || !theirs) return {};
  const std::optional<inet_diag_msg> found = find_socket(*theirs, *ours);
  // After a reset, the two ports may already be those of another user's connection.
  if (!found || !is_held_open(*found) || !end_of(socket, getpeername)) return {};
  const uid_t uid = found->idiag_uid;
  return peer_with_uid(uid, [&] { return group && is_in_group(uid, *group); });
}

}  // namespace sluice
