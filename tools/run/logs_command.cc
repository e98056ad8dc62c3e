#include "tools/run/logs_command.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <memory>

#include "engine/books/unit_state.h"
#include "engine/model/limits.h"
#include "engine/model/syntax.h"
#include "tools/cli/columns.h"
#include "tools/cli/requests.h"
#include "tools/run/command_files.h"

namespace sluice::run {
namespace {

constexpr Duration follow_interval = std::chrono::milliseconds(200);

struct LogOptions {
  cli::Targets target;
  bool follow = false;
};

// Prints the file from `offset` on, and moves that. A missing file has nothing yet.
Result<> print_log(const std::string& path, off_t& offset) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.number() < 0 && errno == ENOENT) return {};
  std::array<char, 64 * limits::kib> piece{};
  ssize_t got = file.number() < 0 ? -1 : 1;
  while (got > 0 && (got = pread(file.number(), piece.data(), piece.size(), offset)) > 0) {
    print({piece.data(), static_cast<std::size_t>(got)});
    offset += got;
  }
  if (got < 0) return system_failure("read " + path);
  flush_output();
  return {};
}

bool may_write_more(const Object& unit) {
  return phase_of(unit) != Phase::Finished && phase_of(unit) != Phase::Inactive;
}

// The file is read after each look at the unit, so its last lines are not missed.
Result<> follow_log(client::Client& client, ObjectPtr unit, const std::string& path,
                    off_t& offset) {
  const Key key = unit->key();
  const Uid uid = unit->metadata().uid;
  while (unit && unit->metadata().uid == uid && may_write_more(*unit)) {
    Result<ObjectPtr> newer = client.call(api::Wait{key, Phase::Finished, follow_interval});
    if (!newer) newer = client.get(key);
    if (!newer && newer.error().code != Code::NotFound) SLUICE_TRY(newer);
    unit = newer.value_or(nullptr);
    SLUICE_TRY(print_log(path, offset));
  }
  return {};
}

std::string plain_standing(client::Client& client, const Object& unit) {
  const Result<Explanation> why = client.explain(unit.key());
  return why && why->phase == Phase::Pending ? cli::standing(*why) : cli::standing(unit);
}

// The output alone does not say why it ends.
void report_end(client::Client& client, const Key& key) {
  const ObjectPtr unit = client.get(key).value_or(nullptr);
  if (!unit || phase_of(*unit) == Phase::Admitted ||
      outcome_of(status_of(*unit)) == outcome::succeeded)
    return;
  report(fmt::format("{} is {}", to_string(key), plain_standing(client, *unit)));
}

Result<> show_logs(const LogOptions& options, const Invocation& invocation) {
  const Result<Key> key = options.target.one_key();
  SLUICE_TRY(key);
  if (key->kind != Kind::Unit) return usage_error("only a unit has logs");
  const Result<CommandFiles> files = CommandFiles::open();
  SLUICE_TRY(files);
  Result<client::Client> client = cli::connect(invocation);
  SLUICE_TRY(client);
  off_t offset = 0;
  const Result<ObjectPtr> unit = client->get(*key);
  if (!unit) {
    // The output outlasts the unit.
    const bool is_gone = unit.error().code == Code::NotFound && syntax::subdomain.allows(key->name);
    const std::optional<std::string> kept = is_gone ? files->newest_log_path(*key) : std::nullopt;
    return kept ? print_log(*kept, offset) : tl::unexpected(unit.error());
  }
  if (!is_detached_command(**unit)) {
    return fail(Code::Invalid,
                to_string(*key) + " was not submitted with a command, so it has no logs");
  }
  const std::string path = files->log_path(**unit);
  const bool has_started = access(path.c_str(), F_OK) == 0;
  if (!has_started && !files->has_command_of(**unit)) {
    return fail(
        Code::Forbidden,
        fmt::format(
            "the logs of {} are in the home directory of {}, as HOME named it at the submit",
            to_string(*key), (*unit)->metadata().owner));
  }
  if (!has_started) {
    report(fmt::format("{} has not started: it is {}", to_string(*key),
                       plain_standing(*client, **unit)));
  }
  SLUICE_TRY(print_log(path, offset));
  if (options.follow) SLUICE_TRY(follow_log(*client, *unit, path, offset));
  if (has_started || (options.follow && may_write_more(**unit))) report_end(*client, *key);
  return {};
}

}  // namespace

Command logs_command() {
  auto o = std::make_shared<LogOptions>();
  return {.name = "logs",
          .summary = "Print what a command that you submitted has written",
          .details = "It has the stdout and the stderr of all attempts, in the order of writing.",
          .example = "sluice logs -f train",
          .options = {{"", "NAME", "The unit", into(o->target.words), Use::Required},
                      {"-f,--follow", "", "Go on until the unit has finished", into(o->follow)},
                      cli::namespace_option(o->target.ns)},
          .uses_server = true,
          .run = [o](Invocation& invocation) { return show_logs(*o, invocation); }};
}

}  // namespace sluice::run
