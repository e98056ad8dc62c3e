#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "net/client/client.h"
#include "tools/cli/names.h"
#include "tools/cli/source.h"
#include "tools/command/output.h"

// What the commands share in talking to a server.
namespace sluice::cli {

Result<client::Client> connect(const Invocation& invocation);

// Connects, makes one call and hangs up.
template <class Request>
Result<typename Request::Reply> ask(const Invocation& invocation, Request request) {
  Result<client::Client> client = connect(invocation);
  SLUICE_TRY(client);
  return client->call(std::move(request));
}

// Asks the server who the caller is, if the selection needs that.
Result<Filter> filter_for(const Selection& selection, std::string_view kind_word,
                          const Invocation& invocation);

// The caller's own, or else one empty name, which in a filter stands for all.
std::vector<Text> namespaces_to_list(const api::ServerStatus& caller);

// Gives each command that talks to a server a default for its one namespace: $SLUICE_NAMESPACE, or
// else the only one that the caller may use.
void add_default_namespace(Command& command);

// The options of every command that writes.
struct WriteStyle {
  bool dry_run = false;
  Format format = Format::Table;  // A table stands for a sentence about each object.

  api::Transact request(std::vector<Operation> operations) const;
  std::string sentence(const Key& key, std::string_view verb) const;
  // "unit default/train finished", or the objects.
  void print_results(std::span<const api::OperationReceipt> results,
                     std::string_view verb = {}) const;
};

std::vector<Option> write_options(WriteStyle& style);

// For a result whose object was asked for, and did not fit in the receipt.
void report_unshown(const Key& key, std::string_view verb);

std::vector<Option> operator+(std::vector<Option> first, const std::vector<Option>& second);

// USER@HOST, as the default holder of a claim.
std::string own_name();

}  // namespace sluice::cli
