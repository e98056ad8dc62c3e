#pragma once

#include <string>
#include <utility>
#include <vector>

#include "net/protocol/api.h"
#include "storage/codec/json/value.h"
#include "tools/command/command.h"

namespace sluice::cli {

// Answers reads through a cluster's API server, with the paths that its RBAC knows.
class ClusterReader {
 public:
  explicit ClusterReader(ClusterChoice cluster) : cluster_(std::move(cluster)) {}

  Result<ObjectPtr> call(const api::Get& request) const;
  Result<api::Page> call(const api::ListPage& request) const;  // All in one page.
  Result<std::vector<api::Position>> call(const api::Positions& request) const;
  Result<api::HistoryPage> call(const api::History& request) const;
  Result<Explanation> call(const api::Explain& request) const;
  Result<Estimates> call(const api::Estimate& request) const;

 private:
  // `rest` follows the path of the object, or of the collection if the key has no name.
  Result<codec::Json> fetch(const Key& key, const std::string& rest,
                            std::string_view group_prefix = {}) const;

  ClusterChoice cluster_;
};

}  // namespace sluice::cli
