// The cluster's answers to sluice-gate, which hold whatever its users have stored.

#include <fmt/core.h>

#include "engine/model/limits.h"
#include "tests/fuzz/properties.h"
#include "tests/fuzz/targets.h"
#include "tools/gate/cluster/reply.h"

namespace sluice::fuzz {
namespace {

std::string nested_too_deep(std::string_view text) {
  constexpr std::size_t depth = limits::json_depth_max + 1;
  return std::string(depth, '[') + std::string(text) + std::string(depth, ']');
}

bool fuzz_replies(std::string_view input) {
  const Result<codec::Json> reply = gate::cluster::parse_reply(input);
  if (!accepted(reply)) return false;
  const std::string text = to_string(*reply);
  const std::string list =
      fmt::format(R"([{}, {}, 99999999999999999999, "last"])", text, nested_too_deep(text));
  const codec::Json items = require_ok(gate::cluster::parse_reply(list), "a list is read");
  require(items.items().size() == 4 && items.items()[3].text() == "last",
          "what is past the limits hides nothing after it", list);
  require(items.items()[0] == *reply || !codec::parse_json('[' + text + ']'),
          "it changes nothing beside it", list);
  return true;
}

Inputs reply_seeds() {
  return {
      R"({"type": "ADDED", "object": {"metadata": {"name": "a\"[\\"}, "spec": [true, -1.5e3]}})",
      R"({"items": [{"count": 18446744073709551616}, null]})",
      nested_too_deep(R"({"]": "\u005b"})")};
}

}  // namespace

const Target replies_target{"replies", fuzz_replies, reply_seeds};

}  // namespace sluice::fuzz
