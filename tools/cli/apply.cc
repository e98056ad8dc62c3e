#include <memory>

#include "tools/cli/commands.h"
#include "tools/cli/names.h"
#include "tools/cli/requests.h"
#include "tools/manifests/manifests.h"

namespace sluice::cli {
namespace {

struct FileWrite {
  std::vector<std::string> paths;
  manifests::Options reading;
  bool only_new = false;
  WriteStyle style;
};

Result<> write_files(const FileWrite& options, const Invocation& invocation) {
  // All are read first, so that a mistake in the last file stops the first.
  const Result<std::vector<manifests::File>> files =
      manifests::read_files(options.paths, options.reading);
  SLUICE_TRY(files);
  Result<client::Client> client = connect(invocation);
  SLUICE_TRY(client);

  std::vector<api::OperationReceipt> done;
  Result<> outcome;
  for (const manifests::File& file : *files) {
    for (const std::string& warning : file.warnings) report("warning: " + warning);
    const Result<api::Receipt> receipt =
        client->call(options.style.request(file.operations(options.only_new)));
    if (!receipt) {
      outcome = tl::unexpected<Error>(file.locate(receipt.error()));
      break;
    }
    done.insert(done.end(), receipt->results.begin(), receipt->results.end());
  }
  if (!done.empty()) options.style.print_results(done);
  return outcome;
}

Command with_file_options(Command command, bool only_new) {
  auto o = std::make_shared<FileWrite>();
  o->only_new = only_new;
  command.details =
      "Each file is one transaction: all of it is stored or none. Jobs of Kubernetes, Kubeflow, "
      "KubeDL, Volcano and kube-batch become units; sluice queues them and starts no pods. A "
      "missing "
      "namespace is created.";
  command.options = file_options(o->paths, o->reading) + write_options(o->style);
  command.uses_server = true;
  command.run = [o](Invocation& invocation) { return write_files(*o, invocation); };
  return command;
}

}  // namespace

std::vector<Option> file_options(std::vector<std::string>& paths, manifests::Options& reading) {
  return {{"-f,--filename", "PATH", "A YAML or JSON file, a directory of them, or - for stdin",
           into(paths), Use::RepeatedAtLeastOnce},
          {"-q,--queue", "NAME", "Put every unit in this local queue, whatever the files say",
           into(reading.queue)},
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
