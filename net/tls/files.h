#pragma once

#include <string>
#include <string_view>

#include "engine/model/error.h"

// The files that hold certificates, keys and tokens. No error shows any of their text.
namespace sluice::tls {

struct File {
  std::string path;  // Empty if none was given.
  std::string text;

  explicit operator bool() const { return !path.empty(); }
  bool operator==(const File&) const = default;
};

// An empty path gives an empty File. Refuses more than limits::object_bytes_max.
Result<File> read_file(const std::string& path);

// Whether an HTTP header can carry it as it is.
bool is_token(std::string_view text);
// The file's one word, without any byte-order mark and white space.
Result<std::string> token_in(const File& file);

}  // namespace sluice::tls
