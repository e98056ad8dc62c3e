#include "tools/bench/peers/peer.h"

#include <charconv>

#include "tools/bench/harness/typical.h"

namespace sluice::bench {

std::string unit_body(std::size_t index) {
  return std::string(typical_template) + typical_payload(index);
}

std::size_t leading_number(std::string_view text) {
  std::size_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

Result<> await_any(std::span<pollfd> sockets) {
  constexpr int timeout_millis = 60'000;
  if (poll(sockets.data(), sockets.size(), timeout_millis) != 0) return {};
  return fail(Code::Timeout, "it has stopped answering");
}

}  // namespace sluice::bench
