#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>

#include "tests/support/connected.h"
#include "tests/support/kube_api.h"

// Load whose every answer is checked. Each submitter creates units and deletes them a while
// later, so a write that was lost or applied twice makes a later one fail, and the store stays
// small.
namespace sluice::test {

using Names = std::set<std::string>;

// The units that a submitter has been told exist.
class ExpectedUnits {
 public:
  struct Write {
    std::string name;
    bool deletes = false;
  };

  ExpectedUnits(std::string prefix, std::size_t units_kept)
      : prefix_(std::move(prefix)), units_kept_(units_kept) {}

  Write next();
  void acknowledge(const Write& write);

  const Names& units() const { return units_; }
  std::size_t acknowledged() const { return acknowledged_; }

 private:
  std::string prefix_;
  std::size_t units_kept_;
  Names units_;
  std::deque<std::string> to_delete_;
  std::size_t created_ = 0;
  std::size_t acknowledged_ = 0;
};

// Keeps many native transactions in flight, and follows every change.
class Submitter {
 public:
  explicit Submitter(const Server& server, bool reconnect = true);

  void fill_pipe();
  void go_on_for(std::size_t answers);  // Returns with requests still in flight.
  // Awaits every answer, and checks that the watch has had every change up to the last.
  void finish();

  ExpectedUnits expected{"native-", 512};
  std::map<std::string, std::string> failures;

 private:
  void send();

  client::Client client_;
  std::size_t sent_ = 0;
  std::size_t answered_ = 0;
  Revision newest_{};
  Revision followed_{};
  int gaps_ = 0;
  bool watching_ = true;
};

// Pipelines writes on one HTTP connection.
class HttpSubmitter {
 public:
  explicit HttpSubmitter(const KubeServer& server) : server_(server) {}

  void fill_pipe();
  void go_on_for(std::size_t answers);
  // Takes the answers that come before the connection ends. The other writes are then in doubt.
  void read_to_the_end();
  // Looks up what became of those, as a Kubernetes client must.
  void resolve_doubts();

  ExpectedUnits expected{"http-", 32};

 private:
  bool take_answer();

  const KubeServer& server_;
  std::unique_ptr<http::Client> connection_;
  std::deque<ExpectedUnits::Write> unanswered_;
};

// An HTTP request that creates a unit of that name in `default`, or deletes it.
std::string http_request_for(const ExpectedUnits::Write& write);

Names stored_units(const Server& server);

}  // namespace sluice::test
