#include "tests/simulation/simulator/last_words.h"

#include <unistd.h>

#include <array>
#include <csignal>
#include <mutex>

namespace sluice::test {
namespace {

constexpr std::array fatal_signals{SIGABRT, SIGSEGV, SIGBUS, SIGFPE};

thread_local std::string last_line;
std::array<struct sigaction, NSIG> earlier_actions;  // A sanitizer's handler may be among them.

// On return the fault happens again.
void say_last_line(int signal) {
  [[maybe_unused]] const auto written = ::write(STDERR_FILENO, last_line.data(), last_line.size());
  ::sigaction(signal, &earlier_actions[signal], nullptr);
}

}  // namespace

LastWords::LastWords(const std::string& line) {
  last_line = line + "\n";
  static std::once_flag handled;
  std::call_once(handled, [] {
    struct sigaction action {};
    action.sa_handler = say_last_line;
    for (const int signal : fatal_signals) ::sigaction(signal, &action, &earlier_actions[signal]);
  });
}

LastWords::~LastWords() { last_line.clear(); }

}  // namespace sluice::test
