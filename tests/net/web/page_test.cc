#include <gtest/gtest.h>

#include "tests/support/connected.h"
#include "tests/support/secure_server.h"

namespace sluice::test {
namespace {

constexpr const char* debian_python = "/usr/bin/python3";

bool has_browser() {
  return is_installed("chromium") && is_installed("chromedriver") && is_installed(debian_python) &&
         run({debian_python, "-c", "import selenium"}).ok();
}

// Two teams share eight CPUs. Team a runs six, so that b's five have to wait.
void fill_cohort(const Server& server) {
  client::Client admin = connect_to(server.address());
  must(admin.transact({{create(flavor("f")), create(cluster_queue("a").cpu(4).cohort("lab")),
                        create(cluster_queue("b").cpu(4).cohort("lab")),
                        create(local_queue("q", "a").in_namespace("a")),
                        create(local_queue("q", "b").in_namespace("b")),
                        create(unit("train").in_namespace("a").cpu(6))}}));
  must(admin.perform(create(unit("render").in_namespace("b").cpu(5))));
  must(admin.perform(create(unit("lost").in_namespace("a").in("nowhere").cpu(1))));
}

// Plays one story of page.py.
Exit browse(const Server& server, const std::string& scheme, const std::string& story) {
  return run({debian_python, source_path("tests/net/web/page.py"), story},
             {.environment = {"PAGE=" + scheme + "://" + server.http_address() + "/ui",
                              "PROGRAM=" + sluice_command({}).front(),
                              "SLUICE_SERVER=" + server.address(), "TOKEN=" + token_of("bea")}});
}

TEST(Page, ShowsQuotaAndWaitingUnitsLiveAndExplainsThem) {
  if (!has_browser()) GTEST_SKIP() << "chromium, its driver or selenium is not installed";
  const Server server({"--http", "127.0.0.1:0"});
  fill_cohort(server);
  const Exit exit = browse(server, "http", "operator");
  EXPECT_TRUE(exit.ok()) << exit;
}

TEST(Page, AsksForATokenAndShowsOnlyItsNamespacesEvenOfAHundredThousandUnits) {
  if (!has_browser()) GTEST_SKIP() << "chromium, its driver or selenium is not installed";
  const SecureServer server(identity("bea", "role: reader, namespaces: [b]"));
  fill_cohort(server);
  client::Client admin = connect_to(server.address());
  for (int made = 0; made < 100'000;) {
    Transaction batch;
    while (batch.operations.size() < 5000) {
      batch.operations.push_back(create(unit(std::to_string(made++)).in_namespace("b").cpu(5)));
    }
    must(admin.transact(std::move(batch)));
  }
  const Exit exit = browse(server, "https", "tenant");
  EXPECT_TRUE(exit.ok()) << exit;
}

}  // namespace
}  // namespace sluice::test
