#include "tests/net/replication/network.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <fstream>
#include <set>
#include <stdexcept>
#include <utility>

namespace sluice::test {
namespace {

void run_ip(const std::string& commands, Arguments launcher = {}) {
  launcher.insert(launcher.end(), {"ip", "-batch", "-"});
  const Exit exit = run(launcher, {.input = commands});
  if (!exit.ok()) throw std::runtime_error("ip failed on:\n" + commands + exit.err);
}

bool write_setting(const std::string& path, const std::string& text) {
  return static_cast<bool>(std::ofstream(path) << text << std::flush);
}

bool unshare_as_own_root() {
  const uid_t user = getuid();
  const gid_t group = getgid();
  return unshare(CLONE_NEWUSER | CLONE_NEWNET) == 0 &&
         write_setting("/proc/self/setgroups", "deny") &&
         write_setting("/proc/self/uid_map", fmt::format("0 {} 1", user)) &&
         write_setting("/proc/self/gid_map", fmt::format("0 {} 1", group));
}

}  // namespace

Host own_loopback() {
  const int pid = getpid();
  return {fmt::format("127.{}.{}.{}", 1 + (pid >> 16), (pid >> 8) & 255, pid & 255)};
}

int free_port(const Host& loopback) {
  static std::set<int> given;
  for (;;) {
    sockaddr_in address{.sin_family = AF_INET};
    inet_pton(AF_INET, loopback.ip.c_str(), &address.sin_addr);
    auto* const generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    const int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const bool bound = bind(probe, generic, size) == 0 && getsockname(probe, generic, &size) == 0;
    close(probe);
    if (!bound) throw std::runtime_error("cannot listen on " + loopback.ip);
    if (given.insert(ntohs(address.sin_port)).second) return ntohs(address.sin_port);
  }
}

bool Network::enter() {
  if (unshare(CLONE_NEWNET) != 0 && !unshare_as_own_root()) return false;
  run_ip("link set lo up\n");
  return write_setting("/proc/sys/net/ipv4/ip_forward", "1");
}

Host Network::add_host() {
  Process& holder = holders_.emplace_back(
      Arguments{"unshare", "--net", "sh", "-c", "echo made; exec sleep infinity"});
  holder.await_out("made");
  const std::size_t index = holders_.size();
  Host host{fmt::format("10.9.{}.2", index),
            {"nsenter", fmt::format("--net=/proc/{}/ns/net", holder.pid())}};
  run_ip(
      fmt::format("link add name to{0} type veth peer name out netns {1}\n"
                  "address add 10.9.{0}.1/24 dev to{0}\n"
                  "link set to{0} up\n",
                  index, holder.pid()));
  run_ip(fmt::format("link set lo up\n"
                     "address add {}/24 dev out\n"
                     "link set out up\n"
                     "route add default via 10.9.{}.1\n",
                     host.ip, index),
         host.launcher);
  return host;
}

void Network::cut(const Host& one, const Host& other) {
  for (const auto& [from, to] : {std::pair{one.ip, other.ip}, {other.ip, one.ip}}) {
    cuts_.push_back(fmt::format("from {} to {} blackhole\n", from, to));
    run_ip("rule add " + cuts_.back());
  }
}

void Network::mend() {
  for (const std::string& rule : std::exchange(cuts_, {})) run_ip("rule delete " + rule);
}

}  // namespace sluice::test
