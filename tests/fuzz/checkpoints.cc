// The parts of a checkpoint that another node sends, each after its length.

#include "storage/db/bytes.h"
#include "storage/offline/checkpoint.h"
#include "storage/offline/read_only.h"
#include "storage/store.h"
#include "tests/fuzz/properties.h"
#include "tests/fuzz/sandbox.h"
#include "tests/fuzz/targets.h"
#include "tests/support/builders.h"
#include "tests/support/temporary_directory.h"

namespace sluice::fuzz {
namespace {

constexpr Uid sender_id{1, 2};

Result<> receive_parts(std::string_view parts, const std::string& directory) {
  storage::ByteReader reader(parts);
  const auto next_part = [&]() -> Result<std::string> {
    const std::string_view part = reader.text();
    if (!reader.ok()) return fail(Code::Unavailable, "the other node has gone");
    return std::string(part);
  };
  return receive_checkpoint(storage::Directory(directory), {sender_id}, next_part);
}

std::string parts_of(storage::Snapshot snapshot) {
  std::string parts;
  const auto add_part = [&](const std::string& part) {
    storage::append_text(parts, part);
    return Result<>();
  };
  require_ok(send_checkpoint(snapshot, add_part), "a store can be sent");
  return parts;
}

bool fuzz_checkpoints(std::string_view input) {
  const test::TemporaryDirectory directory;
  const bool is_received = accepted(receive_parts(input, directory / "copy"));
  auto copy = storage::open_read_only(directory / "copy");
  require(copy.has_value() == is_received, "a store is left only if the checkpoint is taken");
  if (!is_received) return false;
  require_ok(receive_parts(parts_of(std::move(copy->snapshot)), directory / "next"),
             "a copy can be passed on");
  return true;
}

// Of a new store, and of one with objects and usage at its floor and a journal after that.
Inputs checkpoint_seeds() {
  const test::TemporaryDirectory directory;
  const auto store =
      require_ok(storage::Store::open(
                     {.directory = directory / "data", .reserve_bytes = 0, .new_id = sender_id}),
                 "a store is made");
  Inputs seeds;
  const auto add_seed = [&] {
    seeds.push_back(parts_of(require_ok(store->snapshot(), "it is read")));
  };
  Engine engine({});
  Now now = start_time;
  const auto commit = [&](const Transaction& transaction) {
    now.wall += std::chrono::minutes(1);
    storage::Commit changes;
    changes.add(require_ok(engine.apply(transaction, now), "it is applied").changes, now.wall);
    const std::string entry = changes.encode(store->head());
    require_ok(store->append({&entry, 1}), "it is stored");
  };

  add_seed();
  commit(test::working_queue(test::cluster_queue("q").cpu(1)));
  commit({{test::create(test::unit("old").cpu(1))}});
  commit({{{test::unit_key("old"), op::Finish{}}}});
  require_ok(store->trim(now.wall + 2 * storage::Retention{}.age_max), "it is trimmed");
  commit({{test::create(test::unit("new").cpu(1))}});
  add_seed();
  return seeds;
}

}  // namespace

const Target checkpoints_target{"checkpoints", fuzz_checkpoints, checkpoint_seeds};

}  // namespace sluice::fuzz
