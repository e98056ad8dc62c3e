#pragma once

#include <string>

namespace sluice::test {

// While it lives, a failed check or a bad access on its thread prints that line first.
class LastWords {
 public:
  explicit LastWords(const std::string& line);
  LastWords(const LastWords&) = delete;
  LastWords& operator=(const LastWords&) = delete;
  ~LastWords();
};

}  // namespace sluice::test
