#include "engine/lifecycle/apply.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <memory>
#include <set>

#include "engine/model/syntax.h"
#include "tools/cli/commands.h"
#include "tools/cli/names.h"
#include "tools/cli/requests.h"
#include "tools/cli/server_store.h"
#include "tools/manifests/manifests.h"

namespace sluice::cli {
namespace {

struct FileWrite {
  std::vector<std::string> paths;
  manifests::Options reading;
  bool only_new = false;
  WriteStyle style;
};

bool joins_units(const manifests::File& file) {
  return std::ranges::any_of(file.entries,
                             [](const manifests::FileObject& entry) { return bool(entry.merge); });
}

class FileWriter {
 public:
  FileWriter(const FileWrite& options, const Invocation& invocation)
      : options_(options), store_(invocation) {}

  Result<> run() {
    // All are read first, so that a mistake in the last file stops the first.
    Result<std::vector<manifests::FileText>> texts = manifests::read_paths(options_.paths);
    SLUICE_TRY(texts);
    texts_ = std::move(*texts);
    Result<std::vector<manifests::File>> files = read();
    SLUICE_TRY(files);
    files_ = std::move(*files);
    Result<> outcome;
    for (std::size_t i = 0; i < files_.size() && outcome; ++i) outcome = write_file(files_[i]);
    if (outcome) outcome = join_late_partners();
    if (options_.style.format != Format::Table) {
      std::erase_if(done_, [](const auto& result) { return result.effect == Effect::Deleted; });
    }
    if (!done_.empty()) options_.style.print_results(done_);
    flush_output();
    return outcome.and_then([this] { return tell_of_finished_units(); }).and_then([this] {
      return tell_of_missing_classes();
    });
  }

 private:
  Result<std::vector<manifests::File>> read() {
    manifests::Options reading = options_.reading;
    reading.store = &store_;
    return manifests::read_texts(options_.paths, texts_, reading);
  }

  Result<> send(std::vector<Operation> operations) {
    if (operations.empty()) return {};
    return store_.call(options_.style.request(std::move(operations)))
        .map([this](const api::Receipt& receipt) {
          done_.insert(done_.end(), receipt.results.begin(), receipt.results.end());
        });
  }

  // A pod group's unit is worked out from stored ones, which may change before it is sent.
  static bool may_be_stale(const Error& error) {
    return error.code == Code::Conflict || error.code == Code::AlreadyExists ||
           error.code == Code::NotFound;
  }

  Result<> write_file(manifests::File file) {
    constexpr int attempts_max = 5;
    for (const std::string& warning : file.warnings) report("warning: " + warning);
    for (int attempt = 1;; ++attempt) {
      const Result<> sent = send(file.operations(options_.only_new));
      if (sent) return {};
      const Error refusal = file.locate(sent.error());
      if (attempt == attempts_max || !may_be_stale(refusal) || !joins_units(file)) {
        return tl::unexpected(refusal);
      }
      const Result<std::vector<manifests::File>> anew = read();
      SLUICE_TRY(anew);
      const auto same = std::ranges::find(*anew, file.name, &manifests::File::name);
      if (same == anew->end()) return tl::unexpected(refusal);
      file = *same;
    }
  }

  // Two commands may each have stored a half without seeing the other's. At least one sees both
  // now.
  Result<> join_late_partners() {
    bool has_open_unit = false;
    for (const manifests::File& file : files_) {
      for (const manifests::FileObject& entry : file.entries) {
        // Read again, it would be one more job.
        if (entry.object.key().name.empty()) return {};
        has_open_unit = has_open_unit || (entry.merge && entry.merge->is_open);
      }
    }
    if (!has_open_unit || options_.style.dry_run) return {};
    const Result<std::vector<manifests::File>> anew = read();
    SLUICE_TRY(anew);
    for (const manifests::File& file : *anew) {
      for (const manifests::FileObject& entry : file.entries) {
        if (!entry.merge || entry.merge->replaced.empty()) continue;
        // A conflict means that the other command has joined them.
        if (Result<> sent = send(entry.operations()); !sent && !may_be_stale(sent.error())) {
          return sent;
        }
      }
    }
    return {};
  }

  Result<> tell_of_finished_units() {
    std::vector<Key> known;
    for (const api::OperationReceipt& result : done_) {
      const bool was_there = result.effect == Effect::Unchanged || result.effect == Effect::Updated;
      if (was_there && result.key.kind == Kind::Unit) known.push_back(result.key);
    }
    return store_.find(known).map([](const std::vector<ObjectPtr>& units) {
      for (const ObjectPtr& unit : units) {
        if (phase_of(*unit) == Phase::Finished) report("warning: " + finished_notice(unit->key()));
      }
    });
  }

  Result<> tell_of_missing_classes() {
    std::set<Key> missing;
    std::set<Key> given;
    for (const manifests::File& file : files_) {
      for (const manifests::FileObject& entry : file.entries) {
        given.insert(entry.object.key());
        const auto* unit = std::get_if<UnitSpec>(&entry.object.definition->spec);
        if (unit == nullptr || unit->priority || !unit->priority_class_ref) continue;
        missing.insert({unit->priority_class_ref->kind, {}, unit->priority_class_ref->name});
      }
    }
    std::erase_if(missing, [&](const Key& key) { return given.contains(key); });
    const auto found = store_.find(std::vector(missing.begin(), missing.end()));
    SLUICE_TRY(found);
    for (const ObjectPtr& object : *found) missing.erase(object->key());
    for (const Key& key : missing) {
      report(fmt::format("warning: there is no {} {}, so its units have priority 0 until there is",
                         info(key.kind).name, quote(key.name)));
    }
    return {};
  }

  const FileWrite& options_;
  ServerStore store_;
  std::vector<manifests::FileText> texts_;
  std::vector<manifests::File> files_;
  std::vector<api::OperationReceipt> done_;
};

// The words are kubectl's.
Reader into_validation(codec::UnknownFields& target) {
  return [&target](std::string_view word) {
    using enum codec::UnknownFields;
    static constexpr std::array meanings{Refuse, Refuse, Warn, Ignore, Ignore};
    return choose(word, {"strict", "true", "warn", "ignore", "false"}).map([&](std::size_t at) {
      target = meanings.at(at);
    });
  };
}

Reader into_kinds(std::shared_ptr<const manifests::KindTable>& target) {
  return [&target](std::string_view path) {
    return manifests::read_kinds(std::string(path)).map([&](const auto& kinds) { target = kinds; });
  };
}

Command with_file_options(Command command, bool only_new) {
  auto o = std::make_shared<FileWrite>();
  o->only_new = only_new;
  command.details =
      "Each file is one transaction: all of it is stored or none. Pods and the jobs of Kubernetes, "
      "JobSet, Kubeflow, Ray, "
      "KubeDL, Volcano and kube-batch become units; sluice queues them and starts no pods. A "
      "missing namespace is created.";
  command.options = file_options(o->paths, o->reading) + write_options(o->style);
  command.uses_server = true;
  command.run = [o](Invocation& invocation) { return FileWriter(*o, invocation).run(); };
  return command;
}

}  // namespace

std::vector<Option> file_options(std::vector<std::string>& paths, manifests::Options& reading) {
  return {{"-f,--filename", "PATH", "A YAML or JSON file, a directory of them, or - for stdin",
           into(paths), Use::RepeatedAtLeastOnce},
          {"-q,--queue", "NAME", "Put every unit in this local queue, whatever the files say",
           into(reading.queue)},
          {"--validate", "MODE",
           "Unknown fields are refused under strict (or true, the default), and dropped under warn "
           "and ignore (or false)",
           into_validation(reading.unknown_fields)},
          {"--kinds", "FILE", "Also read the job kinds that this config file of sluice-gate adds",
           into_kinds(reading.kinds)},
          {"--capacity", "LIST",
           "The total that Volcano's and kube-batch's Queues share, as cpu=64,memory=1Ti",
           into_quantities(reading.capacity)},
          {"--rerun", "", "Also queue the units and jobs that the files show as ended",
           into(reading.rerun)},
          namespace_option(reading.ns)};
}

Command apply_command() {
  return with_file_options({.name = "apply",
                            .summary = "Create or update the objects in files",
                            .example = "sluice apply -f examples/queues.yaml\n"
                                       "sluice apply -f job.yaml --queue gpus --dry-run -o yaml"},
                           /*only_new=*/false);
}

Command create_command() {
  return with_file_options({.name = "create",
                            .summary = "Create the objects in files, or a queue",
                            .example = "sluice create -f examples/units.yaml\n"
                                       "sluice create queue gpus --quota cpu=8,memory=32Gi",
                            .subcommands = {create_queue_command()}},
                           /*only_new=*/true);
}

}  // namespace sluice::cli
