#include "tools/serve/access_file.h"

#include <gmock/gmock.h>

namespace sluice {
namespace {

using service::Permissions;
using service::Role;

const std::string secret = "hunter2-hunter2-hunter2";

Result<service::Identities> identities_from(const std::string& text) {
  return read_identities({"access.yaml", text},
                         [](const std::string& warning) { ADD_FAILURE() << warning; });
}

Permissions holder_of(const std::string& token, const std::string& text) {
  return identities_from(text).value().identify({{.tls = true}, token}).value();
}

TEST(AccessFile, GivesEachCredentialItsIdentity) {
  const service::Identities identities = identities_from(R"(
identities:
- {name: ci, role: submitter, namespaces: [b, a], maxPriority: -5, token: [aaaaaaaaaaaaaaaa, bbbbbbbbbbbbbbbb]}
- {name: lab@site, role: Submitter, namespaces: 2024, maxPriority: high, commonName: Lab Robot, uid: 1001}
)")
                                             .value();
  const Permissions ci{"ci", Role::Submitter, {"a", "b"}, -5};
  const Permissions lab{"lab@site", Role::Submitter, {"2024"}, Text("high")};
  EXPECT_EQ(identities.identify({{.tls = true}, "aaaaaaaaaaaaaaaa"}), ci);
  EXPECT_EQ(identities.identify({{.tls = true, .common_name = "Lab Robot"}, "bbbbbbbbbbbbbbbb"}),
            ci);
  EXPECT_EQ(identities.identify({{.tls = true, .common_name = "Lab Robot"}}), lab);
  EXPECT_EQ(identities.identify({{.uid = 1001}}), lab);
  EXPECT_FALSE(identities.identify({{.tls = true, .common_name = "Lab Robot"}, "wrong"}));
  EXPECT_FALSE(identities.identify({{.tls = true}, "aaaaaaaaaaaaaaa"}));
}

// Debian has the users and groups daemon, bin and sys, with the numbers 1 to 3.
TEST(AccessFile, TakesTheNamesOfUsersAndGroups) {
  const service::Identities identities = identities_from(R"(
identities:
- {user: daemon, role: admin}
- {group: [daemon, bin, sys], role: submitter, namespaces: lab}
- {name: sys, role: reader, token: aaaaaaaaaaaaaaaa}
)")
                                             .value();
  EXPECT_EQ(identities.identify({{.uid = 1}}), (Permissions{"daemon", Role::Admin}));
  EXPECT_EQ(identities.identify({{.uid = 2}}), (Permissions{"bin", Role::Submitter, {"lab"}}));
  EXPECT_THAT(identities.identify({{.uid = 3}}).error().message,
              testing::HasSubstr("another identity's"));
  EXPECT_FALSE(identities.identify({{.uid = 65534}}));
}

TEST(AccessFile, ADeletedAccountShutsNobodyElseOut) {
  const std::string text = R"(
identities:
- {user: gone-from-here, role: admin}
- {group: bin, role: submitter, namespaces: lab}
)";
  std::string warnings;
  const service::Identities identities =
      read_identities({"access.yaml", text}, [&](const std::string& more) {
        warnings += more;
      }).value();
  EXPECT_EQ(warnings, "access.yaml: line 3: identities[0].user is not a user of this machine");
  EXPECT_EQ(identities.identify({{.uid = 2}}), (Permissions{"bin", Role::Submitter, {"lab"}}));
}

TEST(AccessFile, MeansTheSameHoweverItWasSaved) {
  const Permissions expected{"a", Role::Submitter, {}, 7};
  EXPECT_EQ(holder_of(secret,
                      "\xEF\xBB\xBF# Who\r\nidentities:\r\n  - name: a \r\n    role: submitter\r\n"
                      "    maxPriority: '7'\r\n    token: " +
                          secret + " # Theirs\r\n"),
            expected);
  EXPECT_EQ(
      holder_of(
          secret,
          R"({"identities": [{"name": "a", "role": "submitter", "maxPriority": 7, "token": ")" +
              secret + "\"}]}"),
      expected);
  // Tokens that YAML takes for numbers.
  for (const std::string token :
       {"0123456701234567", "12345678901234567890123456789012", "1234567890123e45"}) {
    EXPECT_EQ(holder_of(token, "identities: [{name: a, role: reader, token: " + token + "}]").name,
              "a");
  }
  for (const char* nobody : {"identities: []", "identities:\n# - name: a\n"}) {
    EXPECT_FALSE(identities_from(nobody).value().identify({{.uid = 987'654}}));
  }
}

TEST(AccessFile, AFaultIsPlacedAndNothingIsQuoted) {
  const std::string entry = "identities:\n- name: a\n  token: " + secret + "\n";
  const std::string reader = entry + "  role: reader\n";
  const std::pair<std::string, std::string> cases[] = {
      {"", "the file is empty"},
      {secret, "line 1: the file must be an object"},
      {secret + ": admin", "line 1: the file has an unknown key"},
      {"identities:\n  name: a", "identities must be a list"},
      {"identities:\n- " + secret, "line 2: identities[0] must be an object"},
      {reader + "---\n" + reader, "a second document"},
      {reader + "  " + secret + ": 1\n  " + secret + ": 2\n", "line 6: this is not valid YAML"},
      {reader + "  " + secret + ": 1\n", "line 5: identities[0] has an unknown key;"},
      {reader + "  namespace: a\n",
       "line 5: identities[0] has an unknown key (did you mean \"namespaces\"?)"},
      {reader + "  namespaces:\n", "line 5: identities[0].namespaces has no value"},
      {reader + "  namespaces: []\n", "identities[0].namespaces has no value"},
      {reader + "  namespaces: a, b\n", "write several as [a, b]"},
      {reader + "  namespaces: [a, '*']\n", "identities[0].namespaces[1] must be"},
      {reader + "  maxPriority: 1\n", "is only for a submitter"},
      {reader + "  user: no such user\n", "identities[0].user is not a user"},
      {reader + "  group: bin\n", "identities[0].group needs an entry of its own"},
      {reader + "- {group: no-such-group, role: admin}", "identities[1].group is not a group"},
      {reader + "- {user: [bin, sys], role: admin}", "identities[1].name must be"},
      {reader + "  uid: -1\n", "identities[0].uid must be"},
      {reader + "  commonName: ''\n", "identities[0].commonName must be"},
      {entry, "line 2: identities[0].role must be reader, submitter, worker or admin"},
      {entry + "  role: " + secret, "line 4: identities[0].role must be"},
      {entry + "  role: submitter\n  maxPriority: 1.5\n", "maxPriority must be"},
      {entry + "  role: submitter\n  maxPriority: 2147483648\n", "maxPriority must be"},
      {entry + "  role: submitter\n  maxPriority:\n", "maxPriority must be"},
      {reader + "- {name: b, role: admin, token: " + secret + "}",
       "line 5: identities[1].token is listed twice"},
      {reader + "- {name: a, role: admin, uid: 1}", "identities[1].name is listed twice"},
      {reader + "- {name: b, role: admin}", "identities[1] needs a token, a commonName or a uid"},
      {reader + "- {name: b, role: admin, token: hunter2}", "token must be 16 to"},
      {reader + "- {name: 'uid:0', role: admin, uid: 1}", "identities[1].name must be"},
      {reader + "- {name: anonymous, role: admin, uid: 1}",
       "identities[1].name is kept for --trust-loopback"},
  };
  for (const auto& [text, expected] : cases) {
    const Result<service::Identities> read = identities_from(text);
    ASSERT_FALSE(read) << text;
    EXPECT_THAT(to_string(read.error()),
                testing::AllOf(testing::StartsWith("access.yaml: "), testing::HasSubstr(expected),
                               testing::Not(testing::HasSubstr("hunter"))));
  }
}

}  // namespace
}  // namespace sluice
