#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/model/limits.h"
#include "tools/bench/harness/scenario.h"
#include "tools/bench/harness/server.h"
#include "tools/bench/harness/timing.h"
#include "tools/bench/harness/workload.h"
#include "tools/bench/scenarios/commands.h"

namespace sluice::bench {
namespace {

// Until the writer closes it.
std::size_t count_lines(int descriptor) {
  std::vector<char> buffer(64 * limits::kib);
  std::size_t lines = 0;
  for (ssize_t size = 0; (size = read(descriptor, buffer.data(), buffer.size())) > 0;) {
    lines += std::count(buffer.begin(), buffer.begin() + size, '\n');
  }
  return lines;
}

double seconds_in(timeval time) {
  const Duration total = std::chrono::seconds(time.tv_sec) + Duration(time.tv_usec);
  return std::chrono::duration<double>(total).count();
}

// Runs `sluice store NAME ...`, which must print that many lines or more.
Result<> measure_store_command(const Workspace& workspace, const std::string& name,
                               std::vector<std::string> words, std::size_t lines_expected,
                               Report& report) {
  words.insert(words.begin(), {"sluice", "store", name});
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  std::array<int, 2> output{};
  if (pipe2(output.data(), O_CLOEXEC) != 0) return fail(Code::Io, "cannot make a pipe");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);

  const Stopwatch stopwatch;
  pid_t pid = 0;
  const int error =
      posix_spawn(&pid, workspace.sluice.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(output[1]);
  const std::size_t lines = count_lines(output[0]);
  close(output[0]);
  int status = 0;
  rusage usage{};
  if (error != 0 || wait4(pid, &status, 0, &usage) != pid || status != 0) {
    return fail(Code::Unavailable, "`sluice store " + name + "` failed");
  }
  report.seconds(name, name + ", time", stopwatch.seconds());
  report.seconds(name + "Cpu", name + ", CPU time",
                 seconds_in(usage.ru_utime) + seconds_in(usage.ru_stime));
  report.mebibytes(name + "Peak", name + ", peak memory",
                   static_cast<double>(usage.ru_maxrss) * limits::kib);
  return expect_count("lines from " + name, std::min(lines, lines_expected), lines_expected);
}

// Leaves the store of a killed server, with half of its units admitted. Returns its directory and
// how many objects it has.
Result<std::pair<std::string, std::size_t>> prepare_killed_store(const Workspace& workspace,
                                                                 std::size_t units) {
  const auto server = Server::start(workspace);
  SLUICE_TRY(server);
  auto client = (*server)->connect();
  SLUICE_TRY(client);
  SLUICE_TRY(create_queue(*client, {whole("cpu", units / 2)}));
  SLUICE_TRY(load_units(*client, units, typical_unit));
  SLUICE_TRY(expect_queue(*client, units - units / 2, units / 2));
  constexpr std::size_t others = 5;  // The settings, the namespace, the flavor and two queues.
  return std::pair((*server)->data(), units + others);
}

Result<> measure_offline(const Workspace& workspace, std::size_t units, Report& report) {
  const auto prepared = prepare_killed_store(workspace, units);
  SLUICE_TRY(prepared);
  const auto& [data, objects] = *prepared;
  report.count("units", "units", static_cast<double>(units));
  SLUICE_TRY(
      measure_store_command(workspace, "dump", {"--data", data, "-o", "jsonl"}, objects, report));
  SLUICE_TRY(measure_store_command(workspace, "export", {"--data", data}, objects + 3, report));
  SLUICE_TRY(measure_store_command(
      workspace, "backup", {"--data", data, "--to", workspace.directory + "/backup"}, 1, report));
  return measure_store_command(workspace, "verify", {"--data", data}, 1, report);
}

}  // namespace

Command offline_command() {
  auto units = std::make_shared<std::size_t>(1'000'000);
  return scenario_command(
      {.name = "offline",
       .summary = "Time dump, export, backup and verify, and measure their peak memory",
       .details =
           "They read the store of a server that was killed with half of its units admitted.",
       .example = "sluice-bench offline --units 50000",
       .options = {{"--units", "N", "Units in the store (default 1000000)", into(*units, 2)}}},
      [units](const Workspace& workspace, Report& report) {
        return measure_offline(workspace, *units, report);
      });
}

}  // namespace sluice::bench
