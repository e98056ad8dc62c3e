#include "net/loop/buffer_budget.h"

#include <algorithm>
#include <utility>

namespace sluice {

BufferBudget::Share::Share(BufferBudget& budget, std::function<void()> on_evicted)
    : budget_(budget),
      on_evicted_(std::move(on_evicted)),
      place_(budget.empty_.insert(budget.empty_.end(), this)) {}

BufferBudget::Share::~Share() {
  set(0);
  budget_.empty_.erase(place_);
}

void BufferBudget::Share::set(std::size_t bytes) {
  const std::size_t before = std::exchange(bytes_, bytes);
  budget_.bytes_ += bytes - before;
  if (before > 0 && bytes == 0) {
    budget_.empty_.splice(budget_.empty_.end(), budget_.holders_, place_);
  } else if (before == 0 && bytes > 0) {
    budget_.holders_.splice(budget_.holders_.end(), budget_.empty_, place_);
    since_ = Clock::now();
  }
  while (bytes > before && budget_.bytes_ > budget_.bytes_max_) {
    Share& evicted = budget_.victim();
    evicted.set(0);
    evicted.on_evicted_();
  }
}

void BufferBudget::Share::note_progress() {
  if (bytes_ == 0) return;
  budget_.holders_.splice(budget_.holders_.end(), budget_.holders_, place_);
  since_ = Clock::now();
}

BufferBudget::Share& BufferBudget::victim() const {
  if (Clock::now() - holders_.front()->since_ >= timeout_) return *holders_.front();
  const std::size_t average = bytes_ / holders_.size();
  return **std::find_if(holders_.rbegin(), holders_.rend(),
                        [average](const Share* share) { return share->bytes_ >= average; });
}

}  // namespace sluice
