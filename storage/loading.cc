#include "storage/loading.h"

#include <array>
#include <future>
#include <utility>
#include <vector>

#include "storage/snapshot_tables.h"

namespace sluice::storage {
namespace {

constexpr std::size_t decode_batch_bytes = 4 * limits::mib;
// The one thread that reads and visits cannot keep more decoders busy.
constexpr std::size_t decoder_count = 3;

// Some objects' records, which one thread reads and another decodes.
class DecodeBatch {
 public:
  // Returns their share of the digest.
  Result<std::uint64_t> read(ObjectCursor& cursor) {
    bytes_.clear();
    sizes_.clear();
    std::uint64_t digest = 0;
    while (cursor.valid() && bytes_.size() < decode_batch_bytes) {
      if (const ObjectRecords& records = cursor.records(); !records.deleted()) {
        bytes_.append(records.whole).append(records.status);
        sizes_.emplace_back(records.whole.size(), records.status.size());
        digest += digest_of(records.revision);
      }
      SLUICE_TRY(cursor.next());
    }
    return digest;
  }

  void start_decoding(std::launch where) {
    decoded_ = std::async(where, &DecodeBatch::decode, this);
  }
  Result<std::vector<ObjectPtr>> take_objects() {
    return decoded_.valid() ? decoded_.get() : std::vector<ObjectPtr>();
  }

 private:
  Result<std::vector<ObjectPtr>> decode() {
    std::vector<ObjectPtr> objects;
    objects.reserve(sizes_.size());
    std::string_view rest = bytes_;
    for (const auto& [whole, status] : sizes_) {
      auto object = decode_object(rest.substr(0, whole), rest.substr(whole, status), decoder_);
      SLUICE_TRY(object);
      objects.push_back(std::move(*object));
      rest.remove_prefix(whole + status);
    }
    return objects;
  }

  std::string bytes_;
  std::vector<std::pair<std::size_t, std::size_t>> sizes_;
  codec::RecordDecoder decoder_;
  std::future<Result<std::vector<ObjectPtr>>> decoded_;  // Last, since destroying it waits.
};

Result<> load_all(SnapshotTables& tables, const std::function<Result<>(ObjectPtr)>& visit) {
  auto cursor = tables.objects(tables.head.revision);
  SLUICE_TRY(cursor);
  SLUICE_TRY(cursor->seek({}));
  std::array<DecodeBatch, decoder_count> batches;
  std::uint64_t digest = 0;
  for (std::size_t turn = 0, idle_turns = 0; idle_turns < batches.size(); ++turn) {
    DecodeBatch& batch = batches[turn % batches.size()];
    auto objects = batch.take_objects();
    SLUICE_TRY(objects);
    if (cursor->valid()) {
      const auto read = batch.read(*cursor);
      SLUICE_TRY(read);
      digest += *read;
      // The last batch is decoded here, so that a small store needs no thread.
      batch.start_decoding(cursor->valid() ? std::launch::async : std::launch::deferred);
    } else {
      ++idle_turns;
    }
    for (ObjectPtr& object : *objects) SLUICE_TRY(visit(std::move(object)));
  }
  return require_digest(tables.head, digest);
}

}  // namespace

Result<> load_objects(Snapshot& snapshot, const std::function<Result<>(ObjectPtr)>& visit) {
  return load_all(snapshot.tables(), visit).map_error([&](const Error& error) {
    return snapshot.directory().with_advice(error);
  });
}

}  // namespace sluice::storage
