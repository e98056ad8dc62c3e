#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

// The unit that every store is given. Its template, which all have in common, and its payload,
// which is its own and does not compress much, make 500 bytes.
namespace sluice::bench {

inline constexpr std::size_t typical_bytes = 500;
inline constexpr std::string_view typical_template =
    R"({"metadata":{"labels":{"app":"render","team":"graphics"}},"spec":{"restartPolicy":"Never",)"
    R"("containers":[{"name":"main","image":"registry.example/graphics/render:2.14.1",)"
    R"("command":["/usr/bin/render","--from-payload"],"env":[{"name":"QUALITY","value":"high"}],)"
    R"("resources":{"requests":{"cpu":"1"}}}]}})";

std::string random_text(std::size_t seed, std::size_t bytes);
std::string typical_payload(std::size_t index);

// About as large as that of a real Job, and with a label that is the unit's own.
inline constexpr std::size_t large_template_bytes = 3000;
std::string large_template(std::size_t index);

inline constexpr std::int32_t typical_priorities = 10;

inline std::int32_t typical_priority(std::size_t index) {
  return static_cast<std::int32_t>(index % typical_priorities);
}

}  // namespace sluice::bench
