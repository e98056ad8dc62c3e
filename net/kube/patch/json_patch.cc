#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <vector>

#include "engine/model/limits.h"
#include "engine/model/syntax.h"
#include "net/kube/patch/patch.h"

namespace sluice::kube {
namespace {

using codec::Json;
using Pointer = std::vector<std::string>;

Result<Pointer> parse_pointer(const Json& operation, std::string_view field) {
  const Json& given = operation[field];
  const auto bad = [&] {
    return fail(Code::Malformed,
                fmt::format("its {} must be a JSON pointer, not {}", field, describe(given)));
  };
  const std::string_view text = given.text();
  if (!given.is_string() || (!text.empty() && text.front() != '/')) return bad();
  Pointer pointer;
  for (std::size_t i = 0; i < text.size() && pointer.size() <= limits::json_depth_max; ++i) {
    if (text[i] == '/') {
      pointer.emplace_back();
    } else if (text[i] != '~') {
      pointer.back() += text[i];
    } else if (++i < text.size() && (text[i] == '0' || text[i] == '1')) {
      pointer.back() += text[i] == '0' ? '~' : '/';
    } else {
      return bad();
    }
  }
  return pointer;
}

// An index below `end`.
std::optional<std::size_t> parse_index(std::string_view step, std::size_t end) {
  const std::int64_t index = parse_integer(step).value_or(-1);
  if (index < 0 || std::to_string(index) != step || static_cast<std::size_t>(index) >= end) {
    return std::nullopt;
  }
  return index;
}

class JsonPatcher {
 public:
  explicit JsonPatcher(Json& document) : document_(document) {}

  Result<> run(const Json& operation) {
    const Result<Pointer> path = parse_pointer(operation, "path");
    SLUICE_TRY(path);
    const Text& verb = operation["op"].text();
    if (verb == "remove") return take(*path).map([](const Json& /*removed*/) {});
    if (verb == "move" || verb == "copy") return transfer(operation, *path, verb == "move");
    if (verb != "add" && verb != "replace" && verb != "test") {
      return fail(Code::Malformed, "its op must be add, remove, replace, move, copy or test");
    }
    const Json* value = operation.find("value");
    if (value == nullptr) return fail(Code::Malformed, "it needs a value");
    if (verb == "add") return add(*path, *value);
    Json* present = find(*path);
    if (verb == "test") {
      // As in Kubernetes, a member that is absent equals null.
      if (present == nullptr ? value->is_null() : *present == *value) return {};
      return fail(Code::Invalid, "the test does not hold");
    }
    if (present == nullptr) return missing();
    SLUICE_TRY(weigh(*value, path->size()));
    *present = *value;
    return {};
  }

  bool is_spent() const { return work_ > limits::request_bytes_max; }

 private:
  static tl::unexpected<Error> missing() { return fail(Code::Invalid, "there is no such place"); }

  // Copies share their parts, so a few operations could otherwise describe a vast document.
  Result<> weigh(const Json& value, std::size_t depth) {
    constexpr std::size_t node_bytes = 8;
    work_ += node_bytes + value.text().size();
    if (depth >= limits::json_depth_max) {
      return fail(Code::Invalid, fmt::format("it nests more than {} deep", limits::json_depth_max));
    }
    for (const Json& item : value.items()) SLUICE_TRY(weigh(item, depth + 1));
    for (const Json::Member& member : value.members()) {
      work_ += member.name.size();
      SLUICE_TRY(weigh(member.value, depth + 1));
    }
    return {};
  }

  Json* find(std::span<const std::string> path) {
    Json* place = &document_;
    for (const std::string& step : path) {
      work_ += place->members().size();
      if (const auto index = parse_index(step, place->items().size())) {
        place = &place->edit_items().edit()[*index];
      } else if (place->find(step) != nullptr) {
        place = &place->edit(step);
      } else {
        return nullptr;
      }
    }
    return place;
  }

  Json* find_parent(const Pointer& path) {
    Json* parent = find(std::span(path).first(path.size() - 1));
    if (parent != nullptr) work_ += parent->items().size() + parent->members().size();
    return parent;
  }

  Result<> add(const Pointer& path, const Json& value) {
    SLUICE_TRY(weigh(value, path.size()));
    if (path.empty()) {
      document_ = value;
      return {};
    }
    Json* parent = find_parent(path);
    if (parent == nullptr) return missing();
    if (parent->is_object()) {
      parent->set(path.back(), value);
      return {};
    }
    const std::size_t size = parent->items().size();
    const auto index = path.back() == "-" ? size : parse_index(path.back(), size + 1);
    if (!parent->is_array() || !index) return missing();
    parent->edit_items().push_back(value);
    const std::span<Json> items = parent->edit_items().edit().subspan(*index);
    std::rotate(items.begin(), items.end() - 1, items.end());
    return {};
  }

  Result<Json> take(const Pointer& path) {
    if (path.empty() || find(path) == nullptr) return missing();
    Json* parent = find_parent(path);
    if (parent->is_object()) return parent->take(path.back());
    const Json* doomed = find(path);
    Json taken = *doomed;
    parent->edit_items().erase_if([&](const Json& item) { return &item == doomed; });
    return taken;
  }

  Result<> transfer(const Json& operation, const Pointer& path, bool moves) {
    const Result<Pointer> from = parse_pointer(operation, "from");
    SLUICE_TRY(from);
    const Json* source = find(*from);
    if (source == nullptr) return missing();
    if (!moves) return add(path, Json(*source));
    if (from->size() < path.size() && std::equal(from->begin(), from->end(), path.begin())) {
      return fail(Code::Invalid, "it moves a value into itself");
    }
    return take(*from).and_then([&](const Json& value) { return add(path, value); });
  }

  Json& document_;
  std::size_t work_ = 0;
};

}  // namespace

Result<Json> json_patch(Json document, const Json& patch) {
  if (!patch.is_array()) {
    return fail(Code::Malformed, fmt::format("a JSON patch is a list, not {}", describe(patch)));
  }
  JsonPatcher patcher(document);
  for (const Json& operation : patch.items()) {
    if (const Result<> done = patcher.run(operation); !done) {
      return fail(
          done.error().code,
          fmt::format("operation {} of the patch, at {}: {}", &operation - patch.items().begin(),
                      quote(operation["path"].text()), done.error().message));
    }
    if (patcher.is_spent()) return fail(Code::TooLarge, "the patch copies or shifts too much");
  }
  return document;
}

}  // namespace sluice::kube
