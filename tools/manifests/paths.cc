#include "tools/manifests/paths.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <set>

#include "engine/model/limits.h"
#include "engine/model/syntax.h"
#include "tools/manifests/expansion.h"

namespace sluice::manifests {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t file_bytes_max = 256 * limits::mib;

tl::unexpected<Error> cannot_read(std::string_view name, std::error_code error) {
  return fail(Code::Io, fmt::format("cannot read {}: {}", printable(name), error.message()));
}

Result<FileText> read_stream(std::string name, std::FILE* stream) {
  FileText file{std::move(name), {}};
  std::array<char, 64 * limits::kib> buffer{};
  while (stream != nullptr && std::feof(stream) == 0 && std::ferror(stream) == 0) {
    file.text.append(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), stream));
    SLUICE_TRY(require_within_size(file));
  }
  if (stream == nullptr || std::ferror(stream) != 0) {
    return cannot_read(file.name, {errno, std::generic_category()});
  }
  return file;
}

Result<FileText> read_one(const std::string& path) {
  if (path == "-") return read_stream("stdin", stdin);
  const auto close = [](std::FILE* stream) { std::fclose(stream); };
  const std::unique_ptr<std::FILE, decltype(close)> stream(std::fopen(path.c_str(), "rb"));
  return read_stream(path, stream.get());
}

bool has_manifest_extension(const fs::path& path) {
  std::string extension = path.extension();
  for (char& c : extension) c = static_cast<char>(c | 0x20);
  return extension == ".yaml" || extension == ".yml" || extension == ".json";
}

}  // namespace

Result<Expansion> expand_path(const std::string& path) {
  std::error_code error;
  if (path == "-" || !fs::is_directory(path, error)) return Expansion{{path}};
  Expansion found{.directories = {path}};
  // A mounted ConfigMap's folders are links, into the hidden one that holds its current version.
  fs::recursive_directory_iterator entry(path, fs::directory_options::follow_directory_symlink,
                                         error);
  std::error_code unknown;  // Reading it will say why.
  std::set<fs::path> entered{fs::canonical(path, unknown)};
  for (; !error && entry != end(entry); entry.increment(error)) {
    if (entry->path().filename().native().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_directory(unknown)) {
      if (!entered.insert(fs::canonical(*entry, unknown)).second) entry.disable_recursion_pending();
      found.directories.push_back(entry->path());
    } else if (has_manifest_extension(*entry)) {
      found.files.push_back(entry->path());
    }
  }
  if (error) return cannot_read(path, error);
  std::ranges::sort(found.files);
  return found;
}

Result<> require_within_size(const FileText& file) {
  if (file.text.size() <= file_bytes_max) return {};
  return fail(Code::TooLarge, fmt::format("{} is larger than {} MiB; split it",
                                          printable(file.name), file_bytes_max / limits::mib));
}

Result<std::vector<FileText>> read_paths(std::span<const std::string> paths) {
  std::vector<FileText> files;
  for (const std::string& path : paths) {
    const Result<Expansion> found = expand_path(path);
    SLUICE_TRY(found);
    for (const std::string& name : found->files) {
      Result<FileText> file = read_one(name);
      SLUICE_TRY(file);
      files.push_back(std::move(*file));
    }
  }
  return files;
}

}  // namespace sluice::manifests
