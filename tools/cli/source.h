#pragma once

#include <optional>
#include <utility>

#include "net/client/client.h"
#include "tools/cli/cluster/cluster_reader.h"

namespace sluice::cli {

// Where a command that only reads gets its answers: from the server, or through a cluster.
class Source {
 public:
  static Result<Source> open(const Invocation& invocation);

  template <class Request>
  Result<typename Request::Reply> call(Request request) {
    return client_ ? client_->call(std::move(request)) : cluster_.call(request);
  }

 private:
  explicit Source(const ClusterChoice& cluster) : cluster_(cluster) {}

  ClusterReader cluster_;
  std::optional<client::Client> client_;
};

// Opens a source for one call.
template <class Request>
Result<typename Request::Reply> read_once(const Invocation& invocation, Request request) {
  Result<Source> source = Source::open(invocation);
  SLUICE_TRY(source);
  return source->call(std::move(request));
}

// Marks a command, and its subcommands, as reading from a Source. Through a cluster their namespace
// is then by default that of the context, as with kubectl.
Command reading_from_source(Command command);

}  // namespace sluice::cli
