#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/error.h"
#include "engine/model/filter.h"
#include "engine/model/transaction.h"
#include "storage/codec/json/objects.h"
#include "storage/codec/json/yaml.h"
#include "tools/manifests/paths.h"

// Objects from the files that people have: YAML or JSON, with several documents and lists, of
// sluice's kinds, of Kueue's v1beta1, and of the job kinds that docs/migrating.md names, which
// become units. Every error's message starts with the file and the line, as "queues.yaml:12: ".
namespace sluice::manifests {

class KindTable;

// The server that the files are for.
class Store {
 public:
  Store() = default;
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  virtual ~Store() = default;

  virtual Result<std::vector<ObjectPtr>> find(std::span<const Key> keys) = 0;  // Those that exist.
  virtual Result<std::vector<ObjectPtr>> list(const Filter& filter) = 0;
};

struct Options {
  Text ns = default_namespace;  // For the objects that name none.
  Text queue;                   // If set, every unit's queue.
  // Keep the status, uid, resourceVersion and times, which otherwise are left empty. For imports.
  bool with_state = false;
  bool rerun = false;  // Do not leave out the units and jobs that the files show as ended.
  codec::UnknownFields unknown_fields = codec::UnknownFields::Refuse;
  Store* store = nullptr;                  // Without one, the files are read as for an empty store.
  std::shared_ptr<const KindTable> kinds;  // Null for the built-in kinds alone.
  List<ResourceQuantity> capacity;         // The total that Volcano's Queues share.
};

// How the unit of a pod group follows from stored ones. It is written only if they are unchanged.
struct GroupMerge {
  ObjectPtr revised;                // Null if the unit is new.
  std::vector<ObjectPtr> replaced;  // It takes over their pods, and they are deleted.
  bool adds_document = false;       // The files have a job or a group that `revised` lacks.
  bool is_open = false;             // It still lacks its group or a job.
};

struct FileObject {
  Object object;  // It has passed validate_definition. The name is empty if it is to be generated.
  codec::SourceLines lines;
  bool states_suspension = false;
  Box<GroupMerge> merge;

  // It is applied, or with `only_new` created, and so is its namespace.
  std::vector<Operation> operations(bool only_new = false) const;
};

struct File {
  std::string name;
  std::vector<FileObject> entries;    // In the file's order, but default classes go first.
  std::vector<std::string> warnings;  // Each is one line that starts with the file and the line.

  std::vector<Operation> operations(bool only_new = false) const;  // Of each entry in turn.
  // A refusal of those operations, with the place and the field moved into its message.
  Error locate(Error error) const;
};

// A path is a file, "-" for the standard input, or a directory, which stands for the .yaml, .yml
// and .json files in it and below it, by name. It is an error if they hold no object at all; a file
// without objects among others is left out. If all of them have ended, one file has no entries.
Result<std::vector<File>> read_files(std::span<const std::string> paths,
                                     const Options& options = {});

// The same for what read_paths() has read.
Result<std::vector<File>> read_texts(std::span<const std::string> paths,
                                     std::span<const FileText> texts, const Options& options);

// The built-in kinds, and those under `kinds` in a config file of sluice-gate.
Result<std::shared_ptr<const KindTable>> read_kinds(const std::string& path);

// The same as read_files() for one file's content.
Result<File> read_text(const std::string& name, std::string_view text, const Options& options = {});

}  // namespace sluice::manifests
