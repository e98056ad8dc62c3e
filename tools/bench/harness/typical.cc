#include "tools/bench/harness/typical.h"

#include <fmt/core.h>

#include <random>

namespace sluice::bench {

std::string random_text(std::size_t seed, std::size_t bytes) {
  std::string text(bytes, ' ');
  std::minstd_rand random(seed + 1);
  for (std::size_t at = 0, bits = 0; at < text.size(); ++at, bits >>= 6) {
    if (at % 5 == 0) bits = random();
    text[at] = static_cast<char>('0' + bits % 64);
  }
  return text;
}

std::string typical_payload(std::size_t index) {
  return random_text(index, typical_bytes - typical_template.size());
}

std::string large_template(std::size_t index) {
  static const std::string rest = [] {
    std::string json = R"("}},"spec":{"containers":[{"name":"main","image":"render","env":[)";
    for (int number = 0; json.size() < large_template_bytes - 150; ++number) {
      json += fmt::format(
          R"({{"name":"SETTING_{0}","value":"/mnt/shared/projects/graphics/scene-{0}"}},)", number);
    }
    json.back() = ']';
    return json + R"(,"resources":{"requests":{"cpu":"1"}}}]}})";
  }();
  return fmt::format(R"({{"metadata":{{"labels":{{"job":"{:08x}{})", index, rest);
}

}  // namespace sluice::bench
