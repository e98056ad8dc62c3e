#include "tools/bench/harness/typical.h"

#include <random>

namespace sluice::bench {

std::string typical_payload(std::size_t index) {
  std::string payload(typical_bytes - typical_template.size(), ' ');
  std::minstd_rand random(index + 1);
  for (std::size_t at = 0, bits = 0; at < payload.size(); ++at, bits >>= 6) {
    if (at % 5 == 0) bits = random();
    payload[at] = static_cast<char>('0' + bits % 64);
  }
  return payload;
}

}  // namespace sluice::bench
