#include <csignal>

#include "tools/command/command.h"
#include "tools/gate/controller/command.h"
#include "tools/gate/install/commands.h"

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  sluice::Command program = sluice::gate::command();
  program.subcommands = sluice::gate::install::commands();
  return sluice::run_program(program, SLUICE_VERSION, {argv + 1, argv + argc});
}
