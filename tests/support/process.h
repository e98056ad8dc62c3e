#pragma once

#include <chrono>
#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

// Other programs, run from a test. A failure of the harness itself, a wait that runs out included,
// throws with the program's output, which fails the test.
namespace sluice::test {

using Arguments = std::vector<std::string>;

// Long enough for a loaded machine: only a failing test waits this long.
inline constexpr std::chrono::seconds wait_limit{90};

struct ProcessOptions {
  std::string input;                     // All of stdin.
  std::vector<std::string> environment;  // NAME=VALUE, on top of the test's own less SLUICE_*.
  std::string directory;                 // To run in, if not the test's.
};

struct Exit {
  int code = 0;  // 128 plus the signal's number if one ended it.
  std::string out;
  std::string err;

  bool ok() const { return code == 0; }
};

std::ostream& operator<<(std::ostream& stream, const Exit& exit);

// A running program whose output is collected. It is killed when this is destroyed, or when the
// thread that started it ends.
class Process {
 public:
  // The first word is looked up in PATH.
  explicit Process(const Arguments& command, const ProcessOptions& options = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  int pid() const;
  void signal(int number);
  Exit wait();  // It may be called again.

  // Waits until the stream has a whole line that contains `text`, and returns that line. Each
  // search starts after the line that the last one on that stream found.
  std::string await_out(std::string_view text);
  std::string await_err(std::string_view text);

  std::string out() const;  // So far.
  std::string err() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

Exit run(const Arguments& command, const ProcessOptions& options = {});

bool is_installed(std::string_view program);

}  // namespace sluice::test
