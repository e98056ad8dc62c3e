#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "net/protocol/api.h"
#include "tools/run/guardian.h"

// A user's detached commands and their output. They are kept in ~/.local/state/sluice, which is
// closed to other users, so the store has no word of a command and nobody there can alter one.
namespace sluice::run {

struct DetachedCommand {
  std::string store;  // The id of the store that has its units,
  std::string owner;  // and the identity that they belong to.
  std::string ns;
  std::string name;  // An array's units have this, a dash and their index.
  bool is_array = false;
  bool repeats_failures = false;
  Duration grace{};
  std::vector<std::string> words;
  Surroundings surroundings;

  // Empty if the unit is not this command's; otherwise its index, which is empty outside an array.
  std::optional<std::string> index_of(const Key& unit) const;
};

class CommandFiles {
 public:
  static Result<CommandFiles> open();  // Makes the directory if it is missing.

  // It is on disk when this returns. `id` is for the annotation of its units.
  Result<> write(const std::string& id, const DetachedCommand& command) const;
  void remove(const std::string& id) const;
  bool has_command_of(const Object& unit) const;
  Result<DetachedCommand> command_of(const Object& unit) const;
  // Removes the files whose units the caller would have listed, but for those and the newest, whose
  // units may be on their way.
  void remove_all_but(const std::set<Text>& ids, const api::ServerStatus& caller) const;

  Result<Descriptor> open_log(const Object& unit) const;  // To append to.
  std::string log_path(const Object& unit) const;
  std::optional<std::string> newest_log_path(const Key& unit) const;  // Of all with that name.

  // One worker for each store holds a lock, until its process ends or the descriptor is closed.
  Result<Descriptor> lock_for_worker(Uid store) const;
  bool has_worker(Uid store) const;

 private:
  explicit CommandFiles(std::string directory) : directory_(std::move(directory)) {}

  std::string command_path(std::string_view id) const;
  std::string log_directory(const Key& unit) const;
  std::string lock_path(Uid store) const;

  std::string directory_;
};

}  // namespace sluice::run
