#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/error.h"
#include "storage/codec/json/value.h"

namespace sluice::codec {

// Where the parts of a document are in its text. Copies are cheap.
class SourceLines {
 public:
  struct Node;

  SourceLines() = default;
  explicit SourceLines(Box<Node> root);

  // The line, from 1, of the field with that path, as "spec.podSets[0].count" or
  // "metadata.labels[a.b/c]"; if the text lacks it, that of the nearest field around it.
  int line_of(std::string_view path = {}) const;
  SourceLines at(std::string_view path) const;  // For the part of the document at that path.

  Node root() const;

  struct Node {
    Text name;
    int line = 1;
    List<Node> children;
  };

 private:
  Box<Node> root_;
};

struct Document {
  Json value;
  SourceLines lines;
};

// The documents of a YAML text that are not empty. JSON is YAML too, also several values in a row.
// The text may be UTF-8, UTF-16 or UTF-32, with any line ends. Anchors and merge keys are resolved.
// Plain numbers are read as kubectl reads them; of words, only true, false and null are no strings.
//
// Refuses as Malformed, with a message that starts "line N: ": bad syntax or encoding, a key twice,
// nesting past limits::json_depth_max, and aliases that expand past a request's size.
Result<std::vector<Document>> parse_yaml(std::string_view text);

// In block style, with a final newline and no "---". A string stays one in YAML 1.1 and 1.2.
std::string to_yaml(const Json& value);

}  // namespace sluice::codec
