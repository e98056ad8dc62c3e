#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <tuple>

#include "net/service/reply.h"
#include "storage/commit.h"

namespace sluice::service {

// The newest answers to transactions that changed nothing, and so are not in the journal. A client
// that loses such an answer cannot ask again once a later transaction of its own has been applied.
class RetryCache {
 public:
  void keep(const storage::Origin& origin, Result<Receipt> answer);
  const Result<Receipt>* find(const storage::Origin& origin) const;  // Null if it is not kept.

 private:
  struct Kept {
    Result<Receipt> answer;
    std::size_t bytes = 0;
  };
  using ByName = std::map<std::tuple<Uid, std::uint64_t, Text>, Kept>;

  ByName kept_;
  std::deque<ByName::iterator> oldest_first_;
  std::size_t bytes_ = 0;
};

}  // namespace sluice::service
