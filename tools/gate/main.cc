#include <csignal>

#include "tools/command/command.h"
#include "tools/gate/controller/command.h"

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  return sluice::run_program(sluice::gate::command(), SLUICE_VERSION, {argv + 1, argv + argc});
}
