#include "net/address/path.h"

#include <fmt/core.h>

#include <filesystem>

#include "engine/model/syntax.h"

namespace sluice {

Result<> check_local_path(std::string_view text) {
  const auto refuse = [text](std::string_view why) {
    return fail(Code::Invalid, fmt::format("{} {}", quote(text), why));
  };
  const std::string_view first = text.substr(0, text.find('/'));
  // A URL may have been joined to a directory already.
  if (text.find("://") != std::string_view::npos || (first.ends_with(':') && first != text)) {
    return refuse("is a URL or a remote path; only a path on this machine is allowed");
  }
  if (first == "~") return refuse("starts with a ~ that no shell has expanded; write the path out");
  return {};
}

std::string absolute_path(std::string_view path) {
  std::error_code error;
  std::filesystem::path start = std::filesystem::current_path(error);
  if (error || path.empty() || path.starts_with('/')) return std::string(path);
  // The working directory's name has no links in it, so there ".." is the parent.
  while (!path.empty()) {
    std::string_view rest = path;
    const std::string_view step = take_until(rest, '/');
    if (step == "..") {
      start = start.parent_path();
    } else if (!step.empty() && step != ".") {
      return start / path;
    }
    path = rest;
  }
  return start;
}

}  // namespace sluice
