#pragma once

#include <memory>
#include <string>

#include "tests/support/process.h"
#include "tests/support/temporary_directory.h"

namespace sluice::test {

// The `sluice` program of this build, followed by the arguments.
Arguments sluice_command(const Arguments& arguments);
// A file of the source tree, as "examples/queues.yaml".
std::string source_path(const std::string& name);

// A real `sluice serve` with a data directory and a Unix socket of its own.
class Server {
 public:
  // Starts it and waits until it is ready. For more listeners: {"--http", "127.0.0.1:0"}.
  // `launcher` goes before the command, as {"prlimit", "--nofile=64"}, and must exec it.
  explicit Server(Arguments flags = {}, Arguments launcher = {});
  struct Unstarted {};
  Server(Unstarted /*tag*/, Arguments flags, Arguments launcher = {});

  // On the same data, socket and flags. A port that was asked for as 0 stays the same too.
  void start();
  void launch();  // These two are the halves of start().
  void await_ready();
  void kill();     // SIGKILL, and waits for the end.
  void restart();  // kill(), then start().
  Exit stop();     // SIGTERM, and waits for the end.

  // Runs `sluice` against this server, as in sluice({"get", "units"}).
  Exit sluice(const Arguments& arguments, const ProcessOptions& options = {}) const;
  // The same command line, for a Process that goes on in the background.
  Arguments command(const Arguments& arguments) const;

  std::string data() const { return directory_ / "data"; }
  std::string socket() const { return directory_ / "socket"; }
  std::string address() const { return "unix:" + socket(); }
  std::string tcp_address() const { return bound("--listen"); }  // HOST:PORT
  std::string http_address() const { return bound("--http"); }   // HOST:PORT
  std::string metrics_address() const { return bound("--metrics"); }

  Process& process() { return *process_; }  // The latest; its stderr is the log.
  Arguments& flags() { return flags_; }     // For the next start.
  const TemporaryDirectory& directory() const { return directory_; }  // Has room for other files.

 private:
  std::string bound(const std::string& flag) const;

  TemporaryDirectory directory_;
  Arguments flags_;
  Arguments launcher_;
  std::unique_ptr<Process> process_;
};

}  // namespace sluice::test
