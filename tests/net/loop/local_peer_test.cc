#include "net/loop/local_peer.h"

#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <optional>
#include <string>

#include "net/address/address.h"
#include "tests/support/sockets.h"
#include "tests/support/system_call.h"

namespace sluice::test {
namespace {

int listening_socket(const Address& address) {
  const std::string way = resolve(address).value().front();
  const auto* name = reinterpret_cast<const sockaddr*>(way.data());
  const int listener = checked(socket(name->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket");
  if (bind(listener, name, static_cast<socklen_t>(way.size())) == 0 && listen(listener, 1) == 0) {
    return listener;
  }
  close(listener);
  return -1;
}

std::uint16_t port_of(int socket) {
  sockaddr_in6 name{};
  socklen_t size = sizeof name;
  checked(getsockname(socket, reinterpret_cast<sockaddr*>(&name), &size), "getsockname");
  return ntohs(name.sin6_port);
}

struct Hosts {
  std::string listening;
  std::string dialled;
};

class LoopbackPeer : public testing::TestWithParam<Hosts> {
 protected:
  void SetUp() override {
    listener_ = listening_socket({.host = GetParam().listening});
    if (listener_ < 0) GTEST_SKIP() << "this machine lacks the address";
    client_.emplace(to_string(Address{.host = GetParam().dialled, .port = port_of(listener_)}));
    accepted_ = checked(accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC), "accept4");
  }
  void TearDown() override {
    close(accepted_);
    close(listener_);
  }

  Peer peer() const { return loopback_peer(accepted_, std::nullopt); }
  void await_end() const {
    char byte = 0;
    recv(accepted_, &byte, 1, 0);
  }

  int listener_ = -1;
  int accepted_ = -1;
  std::optional<RawSocket> client_;
};

TEST_P(LoopbackPeer, IsKnownWhileItHoldsItsEndEvenIfItSendsNoMore) {
  EXPECT_EQ(peer().uid, geteuid());
  EXPECT_EQ(peer().user, LocalUser::Owner);
  shutdown(client_->descriptor(), SHUT_WR);
  await_end();
  EXPECT_EQ(peer().uid, geteuid());
}

TEST_P(LoopbackPeer, IsNobodyOnceItHasClosed) {
  client_.reset();
  await_end();
  EXPECT_EQ(peer().uid, std::nullopt);
  EXPECT_EQ(peer().user, LocalUser::Stranger);
}

TEST_P(LoopbackPeer, IsNobodyAfterAReset) {
  const linger at_once{.l_onoff = 1};
  setsockopt(client_->descriptor(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  client_.reset();
  await_end();
  EXPECT_EQ(peer().uid, std::nullopt);
}

INSTANTIATE_TEST_SUITE_P(Families, LoopbackPeer,
                         testing::Values(Hosts{"127.0.0.1", "127.0.0.1"},
                                         Hosts{"127.3.2.1", "127.3.2.1"}, Hosts{"::1", "::1"},
                                         Hosts{"127.0.0.1", "::ffff:127.0.0.1"},
                                         Hosts{"::ffff:127.0.0.1", "127.0.0.1"}));

}  // namespace
}  // namespace sluice::test
