// libFuzzer's entry points. It leaves the flags that start with two dashes to us:
//   --target=NAME  what to fuzz; without it, the names are printed
//   --seeds=DIR    first write the target's seeds there

#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <span>

#include "engine/model/syntax.h"
#include "tests/fuzz/mutator.h"
#include "tests/fuzz/targets.h"

namespace sluice::fuzz {
namespace {

const Target* chosen = nullptr;

void choose_target(std::span<char*> arguments) {
  std::string_view name;
  std::filesystem::path folder;
  for (std::string_view argument : arguments) {
    if (take_prefix(argument, "--target=")) name = argument;
    if (take_prefix(argument, "--seeds=")) folder = argument;
  }
  for (const Target* target : targets) {
    if (name.empty()) std::cout << target->name << '\n';
    if (name == target->name) chosen = target;
  }
  if (name.empty()) std::exit(0);
  if (chosen == nullptr) {
    std::cerr << "there is no fuzz target " << quote(name) << '\n';
    std::exit(2);
  }
  if (folder.empty()) return;
  std::filesystem::create_directories(folder);
  int count = 0;
  for (const std::string& seed : chosen->seeds()) {
    std::ofstream(folder / ("seed-" + std::to_string(++count))) << seed;
  }
}

std::optional<std::string> mutate_documents(std::string_view text, unsigned seed) {
  static DocumentMutator mutator = [] {
    Inputs examples;
    for (const Target* target : targets) {
      if (!target->reads_documents) continue;
      for (std::string& example : target->seeds()) examples.push_back(std::move(example));
    }
    return DocumentMutator(examples);
  }();
  return mutator.mutate(text, seed);
}

}  // namespace
}  // namespace sluice::fuzz

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t size_max);

int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  sluice::fuzz::choose_target({*arguments, static_cast<std::size_t>(*count)});
  return 0;
}

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  sluice::fuzz::chosen->run({data, size});
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t size_max,
                                    unsigned seed) {
  if (sluice::fuzz::chosen->reads_documents && seed % 3 != 0) {
    const auto text = sluice::fuzz::mutate_documents({data, size}, seed);
    if (text && text->size() <= size_max) return text->copy(data, size_max);
  }
  return LLVMFuzzerMutate(data, size, size_max);
}
}
// NOLINTEND(readability-identifier-naming)
