#include "net/replication/join.h"

#include <fmt/core.h>

#include <algorithm>

#include "net/replication/transfer.h"
#include "storage/offline/checkpoint.h"
#include "storage/offline/upgrade.h"
#include "storage/random_uid.h"

namespace sluice::replication {
namespace {

using service::Severity;

Error as_timeout(Error error) {
  if (error.code != Code::Invalid) error.code = Code::Timeout;
  return error;
}

class Joining {
 public:
  Joining(const Options& options, storage::StoreOptions store, ProgressReporter& reporter,
          const std::stop_token& stop)
      : options_(options),
        store_options_(std::move(store)),
        directory_(store_options_.directory),
        reporter_(reporter),
        stop_(stop),
        log_(options, stop),
        node_(reporter.info().node) {}

  Result<Joined> run() {
    SLUICE_TRY(storage::complete_replacement(directory_));
    if (directory_.contents() != storage::Directory::Contents::Nothing) SLUICE_TRY(open());
    Result<GroupState> state = log_.read_nodes();
    if (!state && is_node_) return Joined{std::move(store_), node_};
    if (state && !state->identity && !is_node_) state = create_group();
    SLUICE_TRY(state.map_error(as_timeout));

    if (store_) {
      SLUICE_TRY(check_belonging(*state));
    } else if (state->floor == LogPosition{}) {
      store_options_.new_id = state->identity->store;
      SLUICE_TRY(open());
    }
    if (!store_ || store_->head().commits < state->floor.commits) SLUICE_TRY(copy(*state));
    if (!is_node_) SLUICE_TRY(directory_.set_identity({.id = store_->id(), .node = node_}));
    reporter_.enroll(*state->identity, node_, LogPosition::of(store_->head()));
    return Joined{std::move(store_), node_};
  }

 private:
  Result<> open() {
    auto opened = storage::open_upgraded(store_options_);
    SLUICE_TRY(opened);
    store_ = std::move(*opened);
    const Result<storage::Identity> on_disk = directory_.identity();
    SLUICE_TRY(on_disk);
    is_node_ = on_disk->node != Uid{};
    if (is_node_) node_ = on_disk->node;
    return {};
  }

  Result<GroupState> create_group() {
    const GroupIdentity own = store_ ? GroupIdentity{store_->id(), LogPosition::of(store_->head())}
                                     : GroupIdentity{storage::random_uid()};
    Result<GroupState> state = log_.create_group(own);
    if (state && state->identity && state->identity->store == own.store) {
      options_.log(Severity::Info, fmt::format("founded a new group, since etcd had none under {}",
                                               options_.prefix));
    }
    return state;
  }

  Result<> check_belonging(const GroupState& state) const {
    SLUICE_TRY(check_same_store(options_, state, store_->id()));
    if (is_node_ || LogPosition::of(store_->head()) == state.identity->start) return {};
    return fail(Code::Invalid,
                fmt::format("{} is another version of the store that founded the group; to join, "
                            "start with an empty directory",
                            directory_.path()));
  }

  // The leader is known to be running, so it comes first.
  std::vector<NodeInfo> sources(const GroupState& state) const {
    std::vector<NodeInfo> infos;
    for (const auto& [info, written_at] : state.nodes) {
      const bool is_leader = info.node == state.leader.node;
      if (!is_leader && !info.copying && info.held.commits >= state.floor.commits)
        infos.push_back(info);
    }
    if (state.term != 0) infos.insert(infos.begin(), state.leader);
    const std::string own_address = reporter_.info().address;
    std::erase_if(infos, [&](const NodeInfo& info) { return info.address == own_address; });
    return infos;
  }

  Result<> copy(const GroupState& state) {
    store_.reset();
    // Told at once, so that the log after the checkpoint is kept.
    reporter_.enroll(*state.identity, node_, state.floor, /*copying=*/true);
    SLUICE_TRY(reporter_.report(log_, *state.identity).map_error(as_timeout));
    std::string failures;
    for (const NodeInfo& source : sources(state)) {
      const Result<> fetched = fetch_checkpoint(
          options_, source, directory_, {.id = state.identity->store, .node = node_}, stop_);
      if (fetched) {
        options_.log(Severity::Info, "copied the store from " + source.address);
        return open();
      }
      failures += fmt::format("; {}: {}", source.address, fetched.error().message);
    }
    return fail(Code::Timeout,
                "the log in etcd does not reach back to this node, and no other has given it a "
                "checkpoint" +
                    failures);
  }

  const Options& options_;
  storage::StoreOptions store_options_;
  const storage::Directory directory_;
  ProgressReporter& reporter_;
  const std::stop_token& stop_;
  GroupLog log_;
  Uid node_;
  bool is_node_ = false;  // The directory says so.
  std::unique_ptr<storage::Store> store_;
};

}  // namespace

Result<Joined> join(const Options& options, storage::StoreOptions store, ProgressReporter& reporter,
                    const std::stop_token& stop) {
  return Joining(options, std::move(store), reporter, stop).run();
}

Result<> check_same_store(const Options& options, const GroupState& state, Uid store) {
  // It may be behind the others, so it must not found the group anew by itself.
  if (!state.identity) {
    return fail(
        Code::Invalid,
        fmt::format("this is a node of a group, and etcd has none under {}; check --etcd and "
                    "--etcd-prefix, or, if etcd has lost its data, run `sluice store leave` on the "
                    "node with the highest revision and found a new group from it",
                    options.prefix));
  }
  if (state.identity->store == store) return {};
  return fail(
      Code::Invalid,
      fmt::format(
          "the group under {} in etcd has store {}, and this directory holds store {}; "
          "check --etcd and --etcd-prefix; to join that group, start with an empty directory, "
          "and keep this one unless you know that its store is no longer needed",
          options.prefix, to_string(state.identity->store), to_string(store)));
}

}  // namespace sluice::replication
