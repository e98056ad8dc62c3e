#pragma once

#include <random>

namespace sluice::test {

// Choices that follow from a seed, whatever the standard library: it uses no distribution.
class SeededRandom {
 public:
  explicit SeededRandom(unsigned seed) : random_(seed) {}

  int below(int n) { return static_cast<int>(random_() % n); }
  bool one_in(int n) { return below(n) == 0; }
  unsigned any() { return static_cast<unsigned>(random_()); }

  // Requires that there is a choice.
  template <class Choices>
  auto& pick(Choices& choices) {
    return choices[random_() % choices.size()];
  }

 private:
  std::mt19937 random_;
};

}  // namespace sluice::test
