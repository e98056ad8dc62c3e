#include <filesystem>

#include "tests/support/command_line.h"
#include "tests/support/connected.h"

namespace sluice::test {
namespace {

class Paths : public CommandLine {
 protected:
  Exit run_here(const std::string& line, const Arguments& environment = {}) {
    return run(
        line.starts_with("serve") ? sluice_command(words(line)) : server().command(words(line)),
        {.environment = environment, .directory = here_.path()});
  }

  TemporaryDirectory here_;
};

TEST_F(Paths, EveryOptionThatTakesOneRefusesAUrl) {
  const std::string data = " --data " + server().data();
  for (const std::string& line : Arguments{"backup --to",
                                           "apply -f",
                                           "what-if -f",
                                           "status --ca-file",
                                           "status --token-file",
                                           "status --cert-file",
                                           "status --key-file",
                                           "store inspect --data",
                                           "store compact --data",
                                           "store backup" + data + " --to",
                                           "store repair" + data + " --to",
                                           "store restore --data new --from",
                                           "store restore --from old --data",
                                           "store import -f - --data",
                                           "store import --data new -f",
                                           "serve --data",
                                           "serve --socket",
                                           "serve --apply",
                                           "serve --config",
                                           "serve --access",
                                           "serve --tls-cert",
                                           "serve --etcd-ca"}) {
    const Exit exit = run_here(line + " s3://bucket/x");
    EXPECT_EQ(exit.code, 2) << line;
    EXPECT_TRUE(has(exit.err, "\"s3://bucket/x\" is a URL")) << line;
  }
  EXPECT_TRUE(has(run_here("serve", {"SLUICE_DATA=gs://bucket"}).err, "is a URL"));
  const std::string config = server().directory().write("config.yaml", "data: gs://bucket\n");
  EXPECT_TRUE(
      has(run_here("serve --config " + config).err, "line 1: data: \"gs://bucket\" is a URL"));
  EXPECT_TRUE(std::filesystem::is_empty(here_.path()));
}

TEST_F(Paths, TheServerRefusesWhatIsNotLocalAndNothingElse) {
  client::Client client = connect_to(server().address());
  for (const std::string& elsewhere :
       Arguments{"s3://bucket/x", "HTTPS://site/x", "file:/x", "me@host:/backups", "~/backups",
                 here_ / "s3://bucket/x"}) {
    EXPECT_EQ(code_of(client.call(api::Backup{elsewhere})), Code::Invalid) << elsewhere;
  }
  for (const std::string local : {"at-12:30", "./s3:/bucket", "~old"}) {
    EXPECT_TRUE(run_here("backup --to " + local).ok()) << local;
    EXPECT_TRUE(std::filesystem::is_directory(here_ / local)) << local;
  }
}

TEST_F(Paths, ReportsNameThemFromTheRoot) {
  const std::filesystem::path here = std::filesystem::canonical(here_.path());
  const auto expect_named = [&](const std::string& line, const std::string& name) {
    const Exit exit = run_here(line);
    EXPECT_TRUE(has(exit.out, (here / name).string())) << exit;
  };
  expect_named("backup --to ./a", "a is a verified backup");
  expect_named("store restore --from a --data ../" + here.filename().string() + "/b",
               "b is the new store");
  expect_named("store repair --data b --to c", "c is the new store");
  expect_named("store backup --data c --to d", "d is a verified backup");
  expect_named("store inspect --data c", "c\n");
  for (const char* line : {"backup --to e -o json", "store restore --from e --data ee -o json"}) {
    EXPECT_TRUE(has(run_here(line).out, "\"directory\": \"" + (here / "e").string()));
  }
  Process served(sluice_command(words("serve --data c --socket s")), {.directory = here});
  EXPECT_TRUE(has(served.await_err(" ready "),
                  " socket=" + (here / "s").string() + " data=" + (here / "c").string()));
}

}  // namespace
}  // namespace sluice::test
