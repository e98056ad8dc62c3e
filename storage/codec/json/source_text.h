#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/codec/json/yaml.h"

// The steps of parse_yaml that need no YAML parser.
namespace sluice::codec {

tl::unexpected<Error> fault_at_line(int line, std::string_view message);

// As UTF-8 without byte-order marks, and with LF for every line end.
Result<std::string> to_clean_utf8(std::string_view bytes);

// For a syntax error that the parser reports at `line`, which is often just past the mistake. If
// pasting or an editor has left something there that is hard to see, the error names that.
tl::unexpected<Error> syntax_fault(std::string_view text, int line, std::string_view message);

// JSON values in a row. Empty if the text is for the YAML parser, which is much slower and does not
// know all of JSON's escapes.
std::optional<Result<std::vector<Document>>> parse_json_documents(std::string_view text);

}  // namespace sluice::codec
