#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/error.h"
#include "engine/model/transaction.h"
#include "storage/codec/json/yaml.h"

// Objects from the files that people have: YAML or JSON, with several documents and lists, of
// sluice's kinds, of Kueue's v1beta1, and of the job kinds that docs/migrating.md names, which
// become units. Every error's message starts with the file and the line, as "queues.yaml:12: ".
namespace sluice::manifests {

struct Options {
  Text ns = default_namespace;  // For the objects that name none.
  Text queue;                   // If set, every unit's queue.
  // Keep the status, uid, resourceVersion and times, which otherwise are left empty. For imports.
  bool with_state = false;
};

struct Entry {
  Object object;  // It has passed validate_definition. The name is empty if it is to be generated.
  codec::SourceLines lines;
};

struct File {
  std::string name;
  std::vector<Entry> entries;         // In the file's order.
  std::vector<std::string> warnings;  // Each is one line that starts with the file and the line.

  // One for each entry: it is applied, or with `only_new` created, and so is its namespace.
  std::vector<Operation> operations(bool only_new = false) const;
  // A refusal of those operations, with the place and the field moved into its message.
  Error locate(Error error) const;
};

// A path is a file, "-" for the standard input, or a directory, which stands for the .yaml, .yml
// and .json files in it and below it, by name. It is an error if they hold no object at all; a file
// without objects among others is left out.
Result<std::vector<File>> read_files(std::span<const std::string> paths,
                                     const Options& options = {});

// The same for one file's content.
Result<File> read_text(const std::string& name, std::string_view text, const Options& options = {});

}  // namespace sluice::manifests
