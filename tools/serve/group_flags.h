#pragma once

#include <optional>
#include <vector>

#include "net/replication/options.h"
#include "tools/command/command.h"
#include "tools/serve/security.h"

namespace sluice {

// What makes a server one node of a group.
struct GroupFlags {
  replication::Options node;
  std::optional<Address> advertise;
  std::string node_authorities;
  std::string etcd_user;
  std::string etcd_password_file;

  bool is_given() const { return !node.etcd.empty(); }
};

std::vector<Option> group_options(GroupFlags& flags);

// Fills in the rest of `flags.node`. A usage error for flags that do not go together; any other for
// a file that is of no use.
Result<> complete_group(GroupFlags& flags, const std::optional<Address>& listen,
                        const SecurityOptions& security);

// Says what an operator must know of the etcd.
void log_group(const replication::Options& node);

}  // namespace sluice
