// The files of `sluice apply`.

#include "tools/manifests/manifests.h"

#include <algorithm>

#include "engine/model/syntax.h"
#include "tests/fuzz/properties.h"
#include "tests/fuzz/sandbox.h"
#include "tests/fuzz/targets.h"

namespace sluice::fuzz {
namespace {

std::string meaning_of(const Result<manifests::File>& file) {
  if (!file) return to_string(file.error());
  std::string meaning;
  for (const manifests::FileObject& entry : file->entries)
    meaning += complete_json(entry.object) + '\n';
  for (const std::string& warning : file->warnings) meaning += warning + '\n';
  return meaning;
}

std::string as_windows_saves(std::string_view text) {
  std::string saved = "\xef\xbb\xbf";
  for (const char c : text) saved += c == '\n' ? "\r\n" : std::string(1, c);
  return saved;
}

void require_place(std::string_view message, std::string_view text) {
  require(take_prefix(message, "f:"), "an error names its file", message);
  if (message == " there is no object in it") return;
  const auto lines = 1 + std::ranges::count_if(text, [](char c) { return c == '\n' || c == '\r'; });
  const std::int64_t line = parse_integer(take_digits(message)).value_or(0);
  require(line >= 1 && line <= lines, "an error names a line of its file", message);
}

bool fuzz_manifests(std::string_view input) {
  const Result<manifests::File> file = manifests::read_text("f", input);
  if (is_utf8(input) && input.find_first_of(std::string_view("\r\0", 2)) == std::string::npos) {
    require(meaning_of(manifests::read_text("f", as_windows_saves(input))) == meaning_of(file),
            "a byte-order mark and CRLF change nothing");
  }
  if (!accepted(file)) {
    require_place(file.error().message, input);
    return false;
  }
  for (const std::string& warning : file->warnings) require_readable({.message = warning});
  Sandbox sandbox;
  for (const manifests::FileObject& entry : file->entries) sandbox.store(entry.object.definition);
  sandbox.wait();
  return true;
}

// Each part between blank lines is one.
Inputs manifest_seeds() {
  const std::string text = seed_file("site.yaml") + '\n' + seed_file("manifests.yaml");
  Inputs seeds;
  for (std::size_t start = 0, end = 0; end != std::string::npos; start = end + 2) {
    end = text.find("\n\n", start);
    seeds.push_back(text.substr(start, end - start));
  }
  return seeds;
}

}  // namespace

const Target manifests_target{"manifests", fuzz_manifests, manifest_seeds, true};

}  // namespace sluice::fuzz
