#pragma once

#include <gtest/gtest.h>

#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "storage/store.h"
#include "tests/support/builders.h"
#include "tests/support/disk/faulty_disk.h"
#include "tests/support/files.h"
#include "tests/support/temporary_directory.h"

namespace sluice::test {

// The value of a result that must be one; otherwise the test ends with the error.
template <class T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(to_string(result.error()));
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

// Whether the result is an error of that code whose message has the text.
testing::AssertionResult is_refusal(const Error* error, Code code, std::string_view text);
template <class T>
testing::AssertionResult refused(const Result<T>& result, Code code, std::string_view text = "") {
  return is_refusal(result ? nullptr : &result.error(), code, text);
}

// A store on a faulty disk, and a plain list of every change, to check its answers against.
// The change of revision N is made N seconds after `start`.
class StoreTest : public testing::Test {
 protected:
  using State = std::map<Key, Object>;
  static constexpr Timestamp start{std::chrono::days(20'000)};
  static Timestamp time_of(Revision revision) {
    return start + std::chrono::seconds(number(revision));
  }

  StoreTest();

  // These add a change to the open transaction.
  void add(Object object);
  void submit(std::string_view name, std::string_view payload = "");
  void set_status(std::string_view name);
  void relabel(std::string_view name, std::string_view team);
  void remove(std::string_view name);
  void change_any();  // Of a dozen names.

  void end_transaction(const storage::Origin& origin = {},
                       const std::vector<OperationResult>& results = {});
  Result<> try_commit();
  Revision commit();
  void commit_random(int commits);  // Each of a few transactions of a few changes.

  Result<> try_open();
  void open() { must(try_open()); }
  void kill() { store_.reset(); }
  void stop();
  void reopen();        // After kill(); forgets the changes that the store has lost.
  void start_afresh();  // With no directory and no change.
  void trim_to(Revision revision);

  Revision head() const { return Revision{changes_.size()}; }
  const Change& change(Revision revision) const { return changes_.at(number(revision) - 1); }
  State expected_at(Revision revision) const;
  static State state_of(storage::Snapshot& snapshot, Revision revision);
  storage::Snapshot snapshot() const { return must(store_->snapshot()); }
  // Every kept state, and every kept change with its previous version.
  void expect_all_kept(storage::Snapshot snapshot) const;

  std::string data() const { return options_.directory; }
  std::vector<std::string> database_files(std::string_view part_of_name) const;
  std::string log_file() const { return database_files(".log").back(); }

  TemporaryDirectory directory_;
  FaultyDisk disk_;
  storage::StoreOptions options_;
  std::vector<std::string> warnings_;
  std::unique_ptr<storage::Store> store_;
  std::mt19937 random_{1};

 private:
  void record(ChangeType type, Object object, bool redefines);

  std::vector<Change> changes_;
  std::map<Key, ObjectPtr> objects_;
  std::size_t in_transactions_ = 0;
  storage::Commit commit_;
};

}  // namespace sluice::test
