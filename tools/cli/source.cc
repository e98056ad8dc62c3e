#include "tools/cli/source.h"

#include <algorithm>

#include "tools/cli/cluster/kubectl.h"
#include "tools/cli/requests.h"
#include "tools/command/help.h"

namespace sluice::cli {

Result<Source> Source::open(const Invocation& invocation) {
  Source source(invocation.cluster);
  if (invocation.cluster.is_given()) return source;
  Result<client::Client> client = connect(invocation);
  SLUICE_TRY(client);
  source.client_ = *std::move(client);
  return source;
}

Command reading_from_source(Command command) {
  for (Command& sub : command.subcommands) sub = reading_from_source(std::move(sub));
  command.reads_cluster = true;
  const Reader read_namespace =
      std::ranges::find(command.options, std::string_view("--namespace"), display_name)->read;
  command.run = [read_namespace, run = command.run](Invocation& invocation) -> Result<> {
    if (!invocation.cluster.is_given()) return run(invocation);
    if (!invocation.server.empty() || invocation.credentials != client::Credentials{}) {
      return usage_error("give either a cluster, or --server and its credentials");
    }
    if (std::ranges::count(invocation.given, "--namespace") == 0) {
      const Result<std::string> ns = run_kubectl(
          invocation.cluster,
          {"config", "view", "--minify", "--output=jsonpath={.contexts[0].context.namespace}"});
      SLUICE_TRY(ns);
      if (!ns->empty()) SLUICE_TRY(read_namespace(*ns));
    }
    return run(invocation);
  };
  return command;
}

}  // namespace sluice::cli
