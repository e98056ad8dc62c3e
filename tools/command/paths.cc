#include "tools/command/paths.h"

#include <algorithm>
#include <array>

#include "net/address/path.h"

namespace sluice {

bool stands_for_path(std::string_view value) {
  static constexpr std::array<std::string_view, 5> names{"PATH", "FILE", "DIR", "NEW", "BACKUP"};
  return std::ranges::count(names, value) > 0;
}

Result<> read_value(const Option& option, std::string_view text) {
  if (stands_for_path(option.value)) SLUICE_TRY(check_local_path(text));
  return option.read(text);
}

Reader into_absolute(std::string& path) {
  return [&path](std::string_view text) { return into(path)(absolute_path(text)); };
}

}  // namespace sluice
