#include "tools/bench/harness/port.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

namespace sluice::bench {

Result<std::uint16_t> free_port() {
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const bool bound = bind(probe, generic, size) == 0 && getsockname(probe, generic, &size) == 0;
  close(probe);
  if (!bound) return fail(Code::Io, "there is no free port on 127.0.0.1");
  return ntohs(address.sin_port);
}

}  // namespace sluice::bench
