#pragma once

#include <string>

namespace sluice::test {

// While it lives, a failed check or a bad access on its thread prints that line first.
class CrashMessage {
 public:
  explicit CrashMessage(const std::string& line);
  CrashMessage(const CrashMessage&) = delete;
  CrashMessage& operator=(const CrashMessage&) = delete;
  ~CrashMessage();
};

}  // namespace sluice::test
