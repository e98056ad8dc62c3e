#pragma once

#include <cerrno>
#include <system_error>

namespace sluice::test {

// Passes on the result of a system call, or throws its error.
template <class Number>
Number checked(Number result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

}  // namespace sluice::test
