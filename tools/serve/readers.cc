#include "tools/serve/readers.h"

namespace sluice {

// An unset shell variable must not turn a protection off.
Reader into_path(std::string& path) {
  return [&path](std::string_view text) {
    return text.empty() ? usage_error("must not be empty") : into(path)(text);
  };
}

Reader into_tcp(std::optional<Address>& target) {
  return [&target](std::string_view text) -> Result<> {
    const Result<Address> address = parse_address(text);
    if (!address || address->is_unix())
      return fail(Code::Invalid, "must be HOST:PORT, as 127.0.0.1:7400");
    target = *address;
    return {};
  };
}

}  // namespace sluice
