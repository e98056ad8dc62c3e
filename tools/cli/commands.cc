#include "tools/cli/commands.h"

#include "tools/cli/devices.h"
#include "tools/cli/source.h"

namespace sluice::cli {

std::vector<Command> client_commands(Command submit) {
  return {apply_command(),
          create_command(),
          std::move(submit),
          reading_from_source(get_command()),
          reading_from_source(describe_command()),
          reading_from_source(explain_command()),
          what_if_command(),
          reading_from_source(history_command()),
          usage_command(),
          devices_command(),
          watch_command(),
          wait_command(),
          finish_command(),
          evict_command(),
          release_command(),
          suspend_command(),
          resume_command(),
          delete_command(),
          undelete_command(),
          set_command(),
          condition_command(),
          reserve_command(),
          check_command(),
          reclaim_command(),
          claim_command(),
          renew_command(),
          fail_command(),
          retry_command(),
          result_command(),
          status_command(),
          kubeconfig_command()};
}

}  // namespace sluice::cli
