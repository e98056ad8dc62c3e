#pragma once

#include <functional>
#include <memory>
#include <stop_token>

#include "net/loop/stream.h"
#include "net/replication/options.h"
#include "net/replication/records.h"
#include "net/service/node/replica.h"
#include "storage/db/directory.h"

// A checkpoint on its way between nodes. Each part goes with its length and its SHA-256.
namespace sluice::replication {

// Blocks until the directory holds a verified copy of that node's store.
Result<> fetch_checkpoint(const Options& options, const NodeInfo& source,
                          const storage::Directory& directory, const storage::Identity& identity,
                          const std::stop_token& stop);

// Sends the replica's store, no faster than the stream takes it. It lives on the loop.
class CheckpointSender final : public Stream::Handler {
 public:
  // `on_over` is called from the loop, and must destroy it.
  CheckpointSender(Loop& loop, Stream& stream, service::Replica& replica,
                   std::function<void()> on_over);
  CheckpointSender(const CheckpointSender&) = delete;
  CheckpointSender& operator=(const CheckpointSender&) = delete;
  ~CheckpointSender();

 private:
  struct Flow;

  std::size_t on_data(std::string_view bytes) override { return bytes.size(); }
  void on_end() override { on_closed(); }
  void on_writable() override;
  void on_closed() override;
  void write(const std::string& block);

  Stream& stream_;
  std::function<void()> on_over_;
  Timer timeout_;
  std::shared_ptr<Flow> flow_;
};

}  // namespace sluice::replication
