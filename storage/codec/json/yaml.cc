#include "storage/codec/json/yaml.h"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <set>
#include <sstream>

#include "engine/model/limits.h"
#include "engine/model/syntax.h"
#include "storage/codec/json/source_text.h"

namespace sluice::codec {
namespace {

using Node = SourceLines::Node;

// An integer in the notations that kubectl reads: 0x1F, 0o17, 017, 0b11, 1_000, +1.
std::optional<std::int64_t> yaml_integer(std::string_view text) {
  const bool negative = take_prefix(text, "-");
  if (!negative) take_prefix(text, "+");
  if (text.empty() || !is_digit(text.front())) return std::nullopt;
  int base = 10;
  if (take_prefix(text, "0x")) {
    base = 16;
  } else if (take_prefix(text, "0b")) {
    base = 2;
  } else if (take_prefix(text, "0o") || text.front() == '0') {
    base = 8;
  }
  std::string digits(negative ? "-" : "");
  std::ranges::remove_copy(text, std::back_inserter(digits), '_');
  std::int64_t value = 0;
  const char* end = digits.data() + digits.size();
  const auto parsed = std::from_chars(digits.data(), end, value, base);
  if (parsed.ec != std::errc() || parsed.ptr != end) return std::nullopt;
  return value;
}

Json plain_scalar(std::string_view text) {
  if (text == "true" || text == "True" || text == "TRUE") return Json::boolean(true);
  if (text == "false" || text == "False" || text == "FALSE") return Json::boolean(false);
  if (const auto whole = yaml_integer(text)) {
    const std::string literal = std::to_string(*whole);
    return Json::number(literal, literal == text ? "" : text);
  }
  const std::string_view digits = text.substr(text.starts_with('+') ? 1 : 0);
  double real = 0;
  const auto parsed = std::from_chars(digits.begin(), digits.end(), real);
  if (parsed.ec != std::errc() || parsed.ptr != digits.end() ||
      digits.find_first_not_of("0123456789+-.eE") != std::string_view::npos) {
    return Json::string(text);
  }
  if (is_json_number(text)) return Json::number(text);
  // A whole number past 64 bits keeps its digits.
  if (std::abs(real) >= 0x1p63) return Json::string(text);
  return Json::number(fmt::format("{}", real), text);
}

// Builds one document from the parser's events. It throws what the parser throws.
class DocumentBuilder final : public YAML::EventHandler {
 public:
  Document take() { return {std::move(root_.value), SourceLines(std::move(root_.node))}; }

 private:
  struct Built {
    Json value;
    Node node;
    std::size_t weight = 0;  // Roughly its bytes with all aliases expanded.
    std::size_t height = 0;
    bool is_merge_key = false;
  };

  struct Open {
    Built built;
    YAML::anchor_t anchor = YAML::NullAnchor;
    std::optional<Built> key;
    std::set<Text> names;
    std::vector<Built> merged;
  };

  static constexpr std::size_t node_weight = 16;

  [[noreturn]] static void refuse(int line, const std::string& message) {
    YAML::Mark mark;
    mark.line = line - 1;
    throw YAML::ParserException(mark, message);
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // The parser returns empty documents for ever at a token that no document can start with.
    if (mark.pos == last_start_) refuse(mark.line + 1, "a comma or bracket is misplaced");
    last_start_ = mark.pos;
    anchors_.clear();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add({{}, {.line = mark.line + 1}, node_weight}, anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    const int line = mark.line + 1;
    if (!is_utf8(text)) refuse(line, "an escape gives no Unicode character; write the character");
    // It would silently become a key of the map around the one that was meant.
    if (tag == "?" && mark.column == 0 && text.starts_with("\u00a0")) {
      refuse(line, "a no-break space does not indent");
    }
    const bool is_typed =
        tag == "?" || tag.ends_with(":int") || tag.ends_with(":float") || tag.ends_with(":bool");
    if (tag.size() > 1 && tag.front() == '!') {
      refuse(line, fmt::format("the tag {} is unknown; put the text in quotes", quote(tag)));
    }
    add({is_typed ? plain_scalar(text) : Json::string(text),
         {.line = line},
         node_weight + text.size(),
         0,
         tag == "?" && text == "<<"},
        anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const int line = mark.line + 1;
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) refuse(line, "an alias refers to the value that it is part of");
    Built copy = found->second;
    copy.node.line = line;
    alias_weight_ += copy.weight;
    if (alias_weight_ > limits::request_bytes_max) {
      refuse(line, fmt::format("aliases expand to more than {} MiB",
                               limits::request_bytes_max / limits::mib));
    }
    check_depth(line, copy.height);
    add(std::move(copy), YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Json::array(), mark.line + 1, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Json::object(), mark.line + 1, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

  void check_depth(int line, std::size_t height) const {
    if (open_.size() + height <= limits::json_depth_max) return;
    refuse(line, fmt::format("nested more than {} deep", limits::json_depth_max));
  }

  void open(Json empty, int line, YAML::anchor_t anchor) {
    check_depth(line, 1);
    open_.push_back({{std::move(empty), {.line = line}, node_weight, 1}, anchor});
  }

  void close() {
    Open done = std::move(open_.back());
    open_.pop_back();
    for (const Built& source : done.merged) merge(done, source.value, source.node);
    add(std::move(done.built), done.anchor);
  }

  // A map's own keys win, and then those of earlier sources.
  static void merge(Open& map, const Json& source, const Node& node) {
    if (!source.is_array() && !source.is_object()) {
      refuse(node.line, "<< takes a map or a list of maps");
    }
    for (std::size_t i = 0; i < source.items().size(); ++i) {
      merge(map, source.items()[i], node.children[i]);
    }
    for (std::size_t i = 0; i < source.members().size(); ++i) {
      if (!map.names.insert(source.members()[i].name).second) continue;
      map.built.value.edit_members().push_back(source.members()[i]);
      map.built.node.children.push_back(node.children[i]);
    }
  }

  void add(Built built, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = built;
    if (open_.empty()) {
      root_ = std::move(built);
      return;
    }
    Open& parent = open_.back();
    parent.built.weight += built.weight;
    parent.built.height = std::max(parent.built.height, built.height + 1);
    if (parent.built.value.is_array()) {
      parent.built.value.edit_items().push_back(std::move(built.value));
      parent.built.node.children.push_back(std::move(built.node));
    } else if (!parent.key) {
      parent.key = std::move(built);
    } else {
      add_member(parent, *std::exchange(parent.key, std::nullopt), std::move(built));
    }
  }

  static void add_member(Open& map, const Built& key, Built built) {
    built.node.line = key.node.line;
    if (key.is_merge_key) return map.merged.push_back(std::move(built));
    const Json name = key.value.quoted();
    if (!name.is_string()) {
      refuse(key.node.line, fmt::format("a key must be text, not {}", describe(name)));
    }
    if (!map.names.insert(name.text()).second) {
      refuse(key.node.line, fmt::format("the key {} is there twice", quote(name.text())));
    }
    built.node.name = name.text();
    map.built.value.edit_members().push_back({name.text(), std::move(built.value)});
    map.built.node.children.push_back(std::move(built.node));
  }

  Built root_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Built> anchors_;
  std::size_t alias_weight_ = 0;
  int last_start_ = -1;
};

// The child that `path` starts with, which is then removed from it.
const Node* take_child(const Node& node, std::string_view& path) {
  std::string_view name;
  const bool bracketed = take_prefix(path, "[");
  if (bracketed) {
    name = take_until(path, ']');
  } else {
    take_prefix(path, ".");
    name = path.substr(0, path.find_first_of(".["));
    path.remove_prefix(name.size());
  }
  if (const Node* child = find_named(node.children, name)) return child;
  const std::int64_t index = bracketed ? parse_integer(name).value_or(-1) : -1;
  return index >= 0 && index < std::ssize(node.children) ? &node.children[index] : nullptr;
}

}  // namespace

SourceLines::SourceLines(Box<Node> root) : root_(std::move(root)) {}

SourceLines SourceLines::at(std::string_view path) const {
  if (!root_) return {};
  const Node* node = root_.get();
  while (!path.empty()) {
    const Node* child = take_child(*node, path);
    if (child == nullptr) return SourceLines(Node{.line = node->line});
    node = child;
  }
  return SourceLines(*node);
}

int SourceLines::line_of(std::string_view path) const { return at(path).root().line; }

Node SourceLines::root() const { return root_ ? *root_ : Node(); }

Result<std::vector<Document>> parse_yaml(std::string_view text) {
  Result<std::string> clean = to_clean_utf8(text);
  SLUICE_TRY(clean);
  if (auto documents = parse_json_documents(*clean)) return std::move(*documents);
  if (!clean->ends_with('\n')) *clean += '\n';
  const auto last_line = static_cast<int>(std::ranges::count(*clean, '\n'));
  // At the very end the parser takes an unclosed quote for closed; at this mark it does not.
  *clean += "---\n";
  std::vector<Document> documents;
  std::istringstream stream(std::move(*clean));
  try {
    YAML::Parser parser(stream);
    DocumentBuilder builder;
    while (parser.HandleNextDocument(builder)) {
      if (Document document = builder.take(); !document.value.is_null()) {
        documents.push_back(std::move(document));
      }
    }
  } catch (const YAML::Exception& error) {
    const bool is_unclosed = error.msg == YAML::ErrorMsg::DOC_IN_SCALAR;
    return syntax_fault(stream.view(), std::clamp(error.mark.line + 1, 1, last_line),
                        is_unclosed ? "a quote is still open" : printable(error.msg));
  }
  return documents;
}

}  // namespace sluice::codec
