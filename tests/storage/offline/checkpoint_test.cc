#include "storage/offline/checkpoint.h"

#include "tests/storage/offline/fixture.h"

namespace sluice::test {
namespace {

class Checkpoint : public OfflineTest {
 protected:
  // A store with objects at its floor, and a journal after that.
  Checkpoint() {
    commit_random(10);
    trim_to(head());
    commit_random(10);
  }

  std::vector<std::string> send() const {
    std::vector<std::string> parts;
    storage::Snapshot source = snapshot();
    must(send_checkpoint(source, [&](const std::string& part) {
      parts.push_back(part);
      return Result<>();
    }));
    return parts;
  }

  Result<> receive(const std::vector<std::string>& parts, Uid id) const {
    std::size_t taken = 0;
    return storage::receive_checkpoint(storage::Directory(fresh_), {id},
                                       [&]() -> Result<std::string> {
                                         if (taken == parts.size())
                                           return fail(Code::Damaged, "no part is left");
                                         return parts[taken++];
                                       });
  }
};

TEST_F(Checkpoint, TheCopyHasTheWholeHistory) {
  must(receive(send(), store_->id()));
  EXPECT_EQ(read(fresh_).floor(), store_->floor().revision);
  expect_all_kept(read(fresh_));
  expect_copy(fresh_, head());
}

TEST_F(Checkpoint, OneThatLacksAPartOrIsOfAnotherStoreLeavesTheOldCopy) {
  must(receive(send(), store_->id()));
  const Revision copied = head();
  commit_random(1);
  const std::vector<std::string> parts = send();
  for (std::size_t lost = 0; lost < parts.size(); ++lost) {
    std::vector<std::string> others = parts;
    others.erase(others.begin() + static_cast<std::ptrdiff_t>(lost));
    EXPECT_TRUE(refused(receive(others, store_->id()), Code::Damaged)) << lost;
  }
  EXPECT_TRUE(refused(receive(parts, Uid{1, 2}), Code::Damaged, "does not add up"));
  expect_copy(fresh_, copied);
}

}  // namespace
}  // namespace sluice::test
