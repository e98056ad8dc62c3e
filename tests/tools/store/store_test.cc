#include <filesystem>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "tests/support/command_line.h"

namespace sluice::test {
namespace {

namespace fs = std::filesystem;

// An operator with a queue of two cores, in which `a` has finished, `b` runs, and `d` and `c` wait.
class StoreCommands : public CommandLine {
 protected:
  StoreCommands() {
    ok("create queue q --quota cpu=2");
    for (const std::string name : {"a", "b", "d", "c"}) {
      ok("submit " + name + " --queue q --request cpu=2");
    }
    before_finish_ =
        nlohmann::json::parse(ok("history c --limit 1 -o json"))["revision"].get<std::string>();
    ok("finish a");
  }

  std::string path(const std::string& name) { return server().directory() / name; }
  std::string data() { return " --data " + server().data(); }
  nlohmann::json json(const std::string& line) {
    return nlohmann::json::parse(ok(line + " -o json"));
  }

  std::map<fs::path, std::string> files() {
    std::map<fs::path, std::string> all;
    for (const auto& entry : fs::recursive_directory_iterator(server().data())) {
      const bool read = entry.is_regular_file() && entry.path().filename() != "reserve";
      all[entry.path()] = read ? read_file(entry.path()) : "";
    }
    return all;
  }

  // Flips a bit in the first file of RocksDB's that has the text.
  std::string damage(const std::string& extension, const std::string& text) {
    for (auto [file, bytes] : files()) {
      const std::size_t at = bytes.find(text);
      if (file.extension() != extension || at == std::string::npos) continue;
      bytes[at] ^= 1;
      std::ofstream(file, std::ios::binary) << bytes;
      return file;
    }
    throw std::runtime_error("no file has " + text);
  }

  std::string refused_start() { return refused_serve(server().data()); }
  std::string refused_serve(const std::string& directory) {
    const Exit exit =
        run(sluice_command({"serve", "--data", directory, "--socket", path("other")}));
    EXPECT_EQ(exit.code, 1) << exit;
    return exit.err;
  }

  void serve_instead(const std::string& name) {
    server().kill();
    fs::remove_all(server().data());
    fs::rename(path(name), server().data());
    server().start();
  }

  std::string before_finish_;
};

TEST_F(StoreCommands, AKilledStoreAnswersEveryQuestionAndStaysAsItWas) {
  const std::string history = ok("history a");
  const std::string earlier = ok("get units -o jsonl --at " + before_finish_);
  const std::string unit_b = ok("get unit b -o jsonl");
  server().kill();
  const auto before = files();

  const std::string summary = ok("store inspect" + data());
  EXPECT_TRUE(has(summary, "pending=2 admitted=1 finished=1"));
  EXPECT_TRUE(has(summary, "q 2 1 1 "));
  EXPECT_EQ(json("store inspect" + data())["objects"]["Workload"], 4);
  EXPECT_EQ(ok("store history a" + data()), history);
  EXPECT_EQ(ok("store dump --kind unit -o jsonl --at " + before_finish_ + data()), earlier);
  EXPECT_EQ(ok("store dump --queue q --name b -o jsonl" + data()), unit_b);
  EXPECT_EQ(json("store dump --since " + before_finish_ + " --until " + before_finish_ +
                 data())["object"]["metadata"]["name"],
            "c");
  EXPECT_TRUE(has(ok("store dump --since 1h --name a" + data()), "finished"));
  EXPECT_TRUE(has(refused("store dump --at 999999" + data()), "is not kept"));
  for (const std::string none : {"--queue other", "--since 999999"}) {
    EXPECT_TRUE(has(server().sluice(words("store dump " + none + data())).err, " matches"));
  }
  EXPECT_TRUE(has(ok("store verify" + data()), "ok: "));
  ok("store export" + data());
  ok("store backup --to " + path("backup") + data());
  EXPECT_TRUE(files() == before);
}

TEST_F(StoreCommands, APriorityClassWhoseLabelsWereEditedIsNoDamage) {
  for (const std::string label : {"one", "two"}) {
    std::ofstream(path("class.yaml"))
        << "{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, value: 5, "
        << "metadata: {name: high, labels: {k: " << label << "}}}";
    ok("apply -f " + path("class.yaml"));
  }
  server().kill();
  EXPECT_TRUE(has(ok("store verify" + data()), "ok: "));
  std::ofstream(path("export.jsonl")) << server().sluice(words("store export" + data())).out;
  ok("store import -f " + path("export.jsonl") + " --data " + path("imported"));
}

TEST_F(StoreCommands, BesideAServerOnlyReadingIsAllowed) {
  EXPECT_TRUE(eventually([&] { return has(ok("store inspect" + data()), "finished=1"); }));
  EXPECT_EQ(json("store verify" + data())["ok"], true);
  EXPECT_TRUE(has(refused("store compact" + data()), "is in use"));
  EXPECT_TRUE(has(refused("store repair --to " + path("new") + data()), "is in use"));
}

TEST_F(StoreCommands, ADirectoryThatIsNoStoreGetsOneLine) {
  server().directory().write("notes/list.txt", "milk");
  server().directory().write("newer/identity", "sluice store\nformat 9\n");
  for (const std::string command : {"inspect", "dump", "verify", "export", "compact"}) {
    const std::string line = "store " + command + " --data ";
    EXPECT_TRUE(has(refused(line + path("missing")), "holds no sluice store"));
    EXPECT_TRUE(has(refused(line + path("notes")), "is not a sluice store"));
    EXPECT_TRUE(has(refused(line + path("notes/list.txt")), "Not a directory"));
    EXPECT_TRUE(has(refused(line + path("newer")), "has storage format 9"));
  }
}

TEST_F(StoreCommands, ARestoreOfALiveBackupLeavesNothingOfTheLostRangeValid) {
  const std::string revision = json("backup --to " + path("backup"))["revision"].get<std::string>();
  ok("finish b");
  const Exit restored =
      server().sluice(words("store restore --from " + path("backup") + " --data " + path("new")));
  EXPECT_TRUE(has(restored.err, "admitted after revision " + revision + " may still be running"));
  EXPECT_TRUE(has(refused_serve(path("backup")), "is a backup"));

  serve_instead("new");
  EXPECT_EQ(phases(), "a=finished b=admitted c=pending d=pending");
  EXPECT_TRUE(has(refused("get units --at " + revision), "is not kept"));
  ok("finish b");
  EXPECT_EQ(phases(), "a=finished b=finished c=pending d=admitted");
}

TEST_F(StoreCommands, ARewoundStoreThatIsHeldAdmitsNothingUntilResumed) {
  ok("backup --to " + path("backup"));
  ok("store restore --hold --at " + before_finish_ + " --from " + path("backup") + " --data " +
     path("new"));
  serve_instead("new");
  EXPECT_EQ(phases(), "a=admitted b=pending c=pending d=pending");
  ok("finish a");
  EXPECT_EQ(phases(), "a=finished b=pending c=pending d=pending");
  ok("resume clusterqueue q");
  EXPECT_EQ(phases(), "a=finished b=admitted c=pending d=pending");
}

TEST_F(StoreCommands, ADamagedLogStopsTheServerAndRepairSaysWhatIsLost) {
  ok("submit xylophone --queue q --request cpu=1");
  ok("submit last --queue q --request cpu=1");
  server().kill();
  const std::string log = damage(".log", "xylo");
  const auto before = files();

  EXPECT_TRUE(has(refused_start(), log));
  EXPECT_TRUE(has(refused_start(), "sluice store repair" + data()));
  const Exit verified = server().sluice(words("store verify" + data()));
  EXPECT_TRUE(verified.code == 1 && has(verified.out, log)) << verified;
  for (const std::string& command :
       {"inspect" + data(), "dump" + data(), "export" + data(), "compact" + data(),
        "backup --to " + path("backup") + data(),
        "restore --from " + server().data() + " --data " + path("restored")}) {
    EXPECT_TRUE(has(refused("store " + command), log)) << command;
  }
  const std::string report = ok("store repair --to " + path("new") + data());
  EXPECT_TRUE(has(report, "unreadable"));
  EXPECT_TRUE(has(report, "created unit default/last"));
  EXPECT_TRUE(files() == before);

  serve_instead("new");
  EXPECT_EQ(phases(), "a=finished b=admitted c=pending d=pending");
}

TEST_F(StoreCommands, ADamagedTableFileIsNamedAndCostsNothing) {
  ok("submit xylophone --queue q --request cpu=1");
  server().stop();
  const std::string file = damage(".sst", "xylo");
  EXPECT_TRUE(has(refused_start(), file));
  const Exit verified = server().sluice(words("store verify" + data()));
  EXPECT_TRUE(verified.code == 1 && has(verified.out, file)) << verified;
  EXPECT_TRUE(has(ok("store repair --to " + path("new") + data()), "no change is lost"));
  serve_instead("new");
  EXPECT_EQ(phases(), "a=finished b=admitted c=pending d=pending xylophone=pending");
}

TEST_F(StoreCommands, ADamagedBackupIsNeitherRestoredNorExtended) {
  ok("backup --to " + path("backup"));
  for (const auto& entry : fs::recursive_directory_iterator(path("backup"))) {
    if (entry.path().extension() != ".sst") continue;
    std::string bytes = read_file(entry.path());
    bytes[10] ^= 1;
    std::ofstream(entry.path(), std::ios::binary) << bytes;
  }
  EXPECT_TRUE(
      has(refused("store restore --from " + path("backup") + " --data " + path("new")), ".sst"));
  EXPECT_TRUE(has(refused("backup --to " + path("backup")), ".sst"));
  EXPECT_EQ(phases(), "a=finished b=admitted c=pending d=pending");
}

TEST_F(StoreCommands, TheReadersWorkOnAReadOnlyMount) {
  if (!run({"unshare", "--map-root-user", "--mount", "true"}).ok()) {
    GTEST_SKIP() << "this user may not make a mount namespace";
  }
  server().kill();
  // A user namespace may not lift a restriction that the temporary directory's mount has.
  const std::string script = R"(mount --bind -o ro,nosuid,nodev,noexec "$0" "$0" && exec "$@")";
  const Arguments launcher =
      words("unshare --map-root-user --mount sh -c", {script, server().data()});
  for (const std::string& command :
       Arguments{"inspect", "dump", "verify", "export", "backup --to " + path("backup")}) {
    Arguments line = sluice_command(words("store " + command + data()));
    line.insert(line.begin(), launcher.begin(), launcher.end());
    const Exit exit = run(line);
    EXPECT_TRUE(exit.ok()) << command << exit;
  }
}

TEST_F(StoreCommands, AnExportKeepsUidsOrderAndReservations) {
  const std::string units = ok("get units -o jsonl");
  server().stop();
  const std::string exported = server().sluice(words("store export" + data())).out;
  const std::string import = "store import --data " + path("new") + " -f ";
  const std::string cut = exported.substr(0, exported.rfind('{'));
  EXPECT_TRUE(has(refused(import + server().directory().write("cut", cut)), "is cut short"));
  const std::string garbled = exported.substr(0, exported.find('\n')) + "\n{]\n";
  EXPECT_TRUE(has(refused(import + server().directory().write("bad", garbled)), "bad:2: "));
  EXPECT_TRUE(has(refused(import + server().directory().write("noted", "// old\n" + exported)),
                  "header on the first line"));
  EXPECT_TRUE(has(refused(import + "/dev/zero"), "larger than 256 MiB"));

  std::string saved_on_windows = "\xEF\xBB\xBF";
  for (const char c : exported) saved_on_windows += c == '\n' ? "\r\n" : std::string(1, c);
  EXPECT_TRUE(server().sluice(words(import + "-"), {.input = saved_on_windows}).ok());
  serve_instead("new");
  EXPECT_EQ(ok("get units -o jsonl"), units);
  ok("finish b");
  EXPECT_EQ(phases(), "a=finished b=finished c=pending d=admitted");
}

TEST_F(StoreCommands, AClusterMovesInWithItsRunningUnitStillCharged) {
  const std::string job = server().directory().write(
      "job.yaml",
      "{apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {template: {spec: {containers: "
      "[{name: c}]}}}}");
  EXPECT_TRUE(has(refused("store import --data " + path("new") + " -f " + job), "its Workload"));
  ok("store import --data " + path("new") + " -f " +
     source_path("tests/tools/store/kueue_cluster.yaml"));
  EXPECT_TRUE(has(ok("store verify --data " + path("new")), "ok: "));
  serve_instead("new");
  EXPECT_EQ(phases(), "delayed=pending early=pending running=admitted");
  EXPECT_EQ(json("get unit running")["metadata"]["uid"], "5f0c2b9e-7d1a-4c58-9a3e-0b6d4e8f1a27");
  ok("finish running");
  EXPECT_EQ(phases(), "delayed=pending early=admitted running=finished");
}

TEST_F(StoreCommands, CompactingDropsHistoryAndKeepsTheState) {
  server().stop();
  const auto report = json("store compact --keep-history 0" + data());
  EXPECT_EQ(report["floor"], report["head"]);
  server().start();
  EXPECT_EQ(phases(), "a=finished b=admitted c=pending d=pending");
  EXPECT_TRUE(has(refused("get units --at " + before_finish_), "is not kept"));
}

}  // namespace
}  // namespace sluice::test
