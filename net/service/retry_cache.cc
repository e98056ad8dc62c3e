#include "net/service/retry_cache.h"

#include "engine/model/limits.h"
#include "engine/validation/validation.h"

namespace sluice::service {
namespace {

// Past this the oldest are forgotten.
constexpr std::size_t retry_cache_bytes_max = 4 * limits::mib;

std::size_t weight_of(const Result<Receipt>& answer) {
  constexpr std::size_t fixed = 256;
  if (!answer) return fixed + to_string(answer.error()).size();
  std::size_t bytes = fixed + answer->results.size() * sizeof(OperationResult);
  for (const OperationResult& result : answer->results) {
    if (result.object) bytes += size_in_bytes(*result.object);
  }
  return bytes;
}

}  // namespace

void RetryCache::keep(const storage::Origin& origin, Result<Receipt> answer) {
  const auto [place, is_new] =
      kept_.try_emplace({origin.client, origin.sequence, origin.principal});
  if (is_new) oldest_first_.push_back(place);
  const std::size_t bytes = weight_of(answer);
  bytes_ += bytes - place->second.bytes;
  place->second = {std::move(answer), bytes};
  for (; bytes_ > retry_cache_bytes_max; oldest_first_.pop_front()) {
    bytes_ -= oldest_first_.front()->second.bytes;
    kept_.erase(oldest_first_.front());
  }
}

const Result<Receipt>* RetryCache::find(const storage::Origin& origin) const {
  const auto found = kept_.find({origin.client, origin.sequence, origin.principal});
  return found == kept_.end() ? nullptr : &found->second.answer;
}

}  // namespace sluice::service
