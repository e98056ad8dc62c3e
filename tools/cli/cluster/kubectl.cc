#include "tools/cli/cluster/kubectl.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "engine/model/limits.h"
#include "tools/command/output.h"

namespace sluice::cli {
namespace {

tl::unexpected<Error> cannot_run_kubectl(int error) {
  return fail(Code::Io, "cannot run kubectl: " + std::generic_category().message(error));
}

}  // namespace

Result<std::string> run_kubectl(const ClusterChoice& cluster, std::vector<std::string> arguments) {
  const std::string task = join(arguments, " ");
  arguments.insert(arguments.begin(), "kubectl");
  if (!cluster.kubeconfig.empty()) arguments.push_back("--kubeconfig=" + cluster.kubeconfig);
  if (!cluster.context.empty()) arguments.push_back("--context=" + cluster.context);
  std::vector<char*> words(arguments.size() + 1);
  for (std::size_t i = 0; i < arguments.size(); ++i) words[i] = arguments[i].data();

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return cannot_run_kubectl(errno);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  pid_t child = 0;
  flush_output();
  const int refusal = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);

  std::string printed;
  std::array<char, 64 * limits::kib> piece{};
  for (ssize_t size = 0; (size = read(ends[0], piece.data(), piece.size())) > 0;) {
    printed.append(piece.data(), static_cast<std::size_t>(size));
  }
  close(ends[0]);
  if (refusal != 0) return cannot_run_kubectl(refusal);
  int status = 0;
  if (waitpid(child, &status, 0) == child && status == 0) return printed;
  return fail(Code::Unavailable, "`kubectl " + task + "` has failed");
}

}  // namespace sluice::cli
