#pragma once

#include <deque>
#include <string>
#include <vector>

#include "tests/support/process.h"

namespace sluice::test {

// Where a server runs.
struct Host {
  std::string ip;
  Arguments launcher;  // Goes before a command.

  std::string at(int port) const { return ip + ':' + std::to_string(port); }
};

// An address of loopback that is this process's alone, and a port that is free on it.
Host own_loopback();
int free_port(const Host& loopback);

// Hosts in network namespaces of their own. It moves the calling thread to one more, from which
// every host can be reached, and through which they reach each other. Nothing leads outside.
class Network {
 public:
  // False if this user may not make namespaces. Call it in a process with one thread, unless root.
  static bool enter();

  Host add_host();
  // Packets between the two vanish without a word.
  void cut(const Host& one, const Host& other);
  void mend();

 private:
  std::deque<Process> holders_;  // A namespace lives as long as a process is in it.
  std::vector<std::string> cuts_;
};

}  // namespace sluice::test
