#include "engine/books/backlog.h"

#include <algorithm>

#include "engine/model/check.h"

namespace sluice {

void Backlog::add(const Object& unit) {
  const auto [place, is_new] = units_.insert({order_of(unit), {&unit}});
  SLUICE_CHECK(is_new);
  if (index_) index_->add(place->second);
}

void Backlog::remove(const Object& unit) {
  const auto found = units_.find(order_of(unit));
  SLUICE_CHECK(found != units_.end());
  SearchIndex::remove(found->second);
  units_.erase(found);
}

bool Backlog::replace(const Object& before, const Object& after) {
  if (!SearchIndex::files_alike(before, after)) return false;
  units_.find(order_of(after))->second.unit = &after;
  return true;
}

void Backlog::set_index(std::shared_ptr<SearchIndex> index) {
  if (index == index_) return;
  for (const std::shared_ptr<SearchIndex>& end : {index_, index}) {
    if (!end || units_.empty() || std::ranges::count(moving_between_, end) > 0) continue;
    moving_between_.push_back(end);
    end->moving_.push_back(this);
  }
  index_ = std::move(index);
  moved_until_ = {};
}

void Backlog::move_next() {
  const auto next = units_.upper_bound(moved_until_);
  if (next == units_.end()) return end_move();
  moved_until_ = next->first;
  SearchIndex::remove(next->second);
  if (index_) index_->add(next->second);
}

void Backlog::end_move() {
  for (const auto& index : std::exchange(moving_between_, {})) {
    std::vector<Backlog*>& moving = index->moving_;
    moving.erase(std::find(moving.rbegin(), moving.rend(), this).base() - 1);
  }
}

}  // namespace sluice
