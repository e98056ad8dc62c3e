#include "tests/simulation/simulator/crash_message.h"

#include <unistd.h>

#include <array>
#include <csignal>
#include <mutex>

namespace sluice::test {
namespace {

constexpr std::array fatal_signals{SIGABRT, SIGSEGV, SIGBUS, SIGFPE};

thread_local std::string crash_line;
std::array<struct sigaction, NSIG> earlier_actions;  // A sanitizer's handler may be among them.

// On return the fault happens again.
void print_crash_message(int signal) {
  [[maybe_unused]] const auto written =
      ::write(STDERR_FILENO, crash_line.data(), crash_line.size());
  ::sigaction(signal, &earlier_actions[signal], nullptr);
}

}  // namespace

CrashMessage::CrashMessage(const std::string& line) {
  crash_line = line + "\n";
  static std::once_flag handled;
  std::call_once(handled, [] {
    struct sigaction action {};
    action.sa_handler = print_crash_message;
    for (const int signal : fatal_signals) ::sigaction(signal, &action, &earlier_actions[signal]);
  });
}

CrashMessage::~CrashMessage() { crash_line.clear(); }

}  // namespace sluice::test
