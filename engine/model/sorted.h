#pragma once

#include <algorithm>

#include "engine/model/list.h"
#include "engine/model/text.h"

namespace sluice {

// The element of that name in a list that is sorted by name; a default one is inserted if need be.
template <class T>
T& sorted_entry(List<T>& list, const Text& name) {
  const auto index = std::ranges::lower_bound(list, name, {}, &T::name) - list.begin();
  if (index == std::ssize(list) || list[index].name != name) {
    list.push_back(T{.name = name});
    const std::span<T> items = list.edit();
    std::rotate(items.begin() + index, items.end() - 1, items.end());
  }
  return list.edit()[index];
}

}  // namespace sluice
