#include <unistd.h>

#include "tests/net/service/fixture.h"

namespace sluice::test {
namespace {

using service::Permissions;
using service::Role;

// Each identity's token is its name.
class Access : public ServiceTest {
 protected:
  void list_identities(const std::vector<Permissions>& all) {
    service::Identities identities;
    for (const Permissions& permissions : all) identities.add_token(permissions.name, permissions);
    service->set_identities(identities);
  }

  std::unique_ptr<Session> open_as(const std::string& name, service::SessionOptions options = {}) {
    options.credentials = {{.tls = true}, name};
    return std::make_unique<Session>(*service, std::move(options));
  }

  Answer<Receipt> send(Session& from, const Transaction& transaction, std::uint64_t sequence = 0) {
    Answer<Receipt> answer;
    from.submit(transaction, sequence, answer);
    return run(answer);
  }

  Answer<Receipt> claim_next(Session& worker) {
    Answer<Receipt> answer;
    worker.claim({local_queue_key("q"), {"worker", 1min}}, 0, answer);
    return run(answer);
  }

  static Permissions submitter(const char* name) { return {name, Role::Submitter}; }
};

TEST_F(Access, AnUnknownIdentityCanDoNothing) {
  const auto stranger = open_as("stranger");
  Recorder recorder;
  EXPECT_EQ(send(*stranger, {{create(unit("a"))}}).code(), Code::Unauthenticated);
  EXPECT_EQ(stranger->peek({unit_key("a")}).error().code, Code::Unauthenticated);
  EXPECT_EQ(stranger->watch({}, recorder).error().code, Code::Unauthenticated);
}

TEST(Identities, MembersOfTheGroupAreSubmittersOnlyUntilThereIsAList) {
  const service::Credentials member{{.uid = 7, .user = LocalUser::Member}, "token"};
  service::Identities identities;
  EXPECT_EQ(identities.identify(member)->role, Role::Submitter);
  identities.close();
  identities.add_token("token", {"holder", Role::Admin});
  EXPECT_EQ(identities.identify(member).error().code, Code::Unauthenticated);
  EXPECT_EQ(identities.identify({{.uid = 8, .user = LocalUser::Owner}}),
            (service::Permissions{"uid:8", Role::Admin}));
}

TEST(Identities, TheNodeThatSawAUserSaysWhetherItIsTheOwner) {
  const service::Identities identities;
  EXPECT_EQ(identities.identify({{.uid = geteuid(), .user = LocalUser::Member}})->role,
            Role::Submitter);
  EXPECT_FALSE(identities.identify({{.uid = geteuid()}}));
  EXPECT_FALSE(identities.identify({}));
}

TEST_F(Access, ASubmitterClaimsOnlyItsOwnAndHoldsUpNobody) {
  list_identities({submitter("one"), submitter("two")});
  const auto one = open_as("one");
  const auto two = open_as("two");
  const auto first = claim_next(*one);
  const auto second = claim_next(*two);
  commit(create(unit("admins").claimable()));
  send(*two, {{create(unit("twos").claimable())}}).value();
  EXPECT_FALSE(first.came());
  EXPECT_EQ(second.value().results[0].object->key().name, "twos");
  EXPECT_EQ(claim_next(*session).value().results[0].object->key().name, "admins");
  send(*one, {{create(unit("ones").claimable())}}).value();
  EXPECT_EQ(first.value().results[0].object->key().name, "ones");
}

TEST_F(Access, UsageShowsOnlyTheNamespacesOfTheIdentity) {
  commit({{create(unit("ours")), create(local_queue("q", "q").in_namespace("other")),
           create(unit("theirs").in_namespace("other"))}});
  list_identities({{"limited", Role::Reader, {"other"}}});
  const auto limited = open_as("limited");
  const auto usage = [&](Session& asker, std::vector<Text> namespaces) {
    Answer<UsageReport> answer;
    asker.call(api::Usage{{.namespaces = std::move(namespaces)}}, answer);
    return run(answer);
  };
  EXPECT_EQ(usage(*session, {}).value().totals.size(), 2U);
  EXPECT_THAT(usage(*limited, {}).value().totals,
              ElementsAre(testing::Field(&UsageTotal::ns, Text("other"))));
  EXPECT_EQ(usage(*limited, {"other", "default"}).code(), Code::Forbidden);
}

TEST_F(Access, ARevokedSessionClaimsNothingMore) {
  list_identities({{"worker", Role::Admin}});
  int revocations = 0;
  const auto worker = open_as("worker", {.on_revoked = [&] { ++revocations; }});
  const auto claim = claim_next(*worker);
  list_identities({{"worker", Role::Admin}, submitter("another")});
  EXPECT_EQ(revocations, 0);
  list_identities({{"worker", Role::Reader}});
  EXPECT_EQ(revocations, 1);
  commit(create(unit("a").claimable()));
  EXPECT_EQ(claim.code(), Code::Unavailable);
  EXPECT_FALSE(run(get(unit_key("a"))).value()->status_as<UnitStatus>().claim);
}

TEST_F(Access, OneForbiddenOperationUndoesItsTransaction) {
  list_identities({submitter("one")});
  const auto answer = send(*open_as("one"), {{create(unit("a")), upsert(unit("a").priority(1))}});
  EXPECT_EQ(answer.message(),
            "one may not write unit default/a: the priority 1 is above its limit of 0");
  EXPECT_EQ(phase("a"), std::nullopt);
}

TEST_F(Access, AUnitThatAnAdminHasRaisedStaysItsOwnersButCannotGrow) {
  list_identities({submitter("one")});
  const auto one = open_as("one");
  send(*one, {{create(unit("a").cpu(5))}}).value();
  commit(upsert(unit("a").cpu(5).priority(9)));
  EXPECT_TRUE(send(*one, {{upsert(unit("a").cpu(5).priority(9).label("a", "b"))}}).ok());
  EXPECT_EQ(send(*one, {{upsert(unit("a").cpu(6).priority(9))}}).code(), Code::Forbidden);
}

TEST_F(Access, AChecksApprovalCannotBeCarriedOverToOtherWork) {
  commit({{create(admission_check("gate")),
           {key_of(Kind::AdmissionCheck, "gate"), op::SetCondition{{"Active", Truth::True, "Up"}}},
           upsert(cluster_queue("q").cpu(4).check("gate"))}});
  list_identities({submitter("one")});
  const auto one = open_as("one");
  send(*one, {{create(unit("a").cpu(1))}}).value();
  commit({unit_key("a"), op::SetCheck{{"gate", CheckVerdict::Ready}}});
  ASSERT_EQ(phase("a"), Phase::Admitted);
  EXPECT_THAT(send(*one, {{{unit_key("a"), op::Release{}}, upsert(unit("a").cpu(4))}}).message(),
              HasSubstr("an admission check has passed it as it is"));
  EXPECT_TRUE(send(*one, {{upsert(unit("a").cpu(1).priority(-1))}}).ok());
}

TEST_F(Access, ARefusalForTheDefaultClassSaysWhatToDo) {
  list_identities({submitter("one")});
  const auto one = open_as("one");
  commit(upsert(priority_class("default", 50)));
  EXPECT_THAT(send(*one, {{create(unit("a"))}}).message(), HasSubstr("the default class"));
  EXPECT_TRUE(send(*one, {{create(unit("a").priority(0))}}).ok());
}

TEST_F(Access, ACapByClassFollowsTheClassAndIsClosedWithoutIt) {
  list_identities({{"one", Role::Submitter, {}, Text("normal")}});
  const auto one = open_as("one");
  EXPECT_THAT(send(*one, {{create(unit("a"))}}).message(), HasSubstr("normal, which is missing"));
  commit(upsert(priority_class("normal", -1)));
  EXPECT_THAT(send(*one, {{create(unit("a"))}}).message(), HasSubstr("0 is above its limit of -1"));
  commit(upsert(priority_class("normal", 5)));
  EXPECT_TRUE(send(*one, {{create(unit("a").priority(5))}}).ok());
}

TEST_F(Access, ADryRunShowsNothingOfAnotherNamespace) {
  commit({{upsert(cluster_queue("q").cpu(4).preempts()),
           create(local_queue("q", "q").in_namespace("team")), create(unit("hidden").cpu(4))}});
  list_identities({{"all", Role::Admin}, {"team", Role::Admin, {"team"}}});
  const Transaction preempting{{create(unit("a").in_namespace("team").cpu(4).priority(1))}, true};
  const auto seen_by = [&](const std::string& name) {
    std::vector<Key> keys;
    const Receipt receipt = send(*open_as(name), preempting).value();
    for (const Change& change : receipt.changes) keys.push_back(change.key());
    return keys;
  };
  EXPECT_THAT(seen_by("all"), testing::Contains(unit_key("hidden")));
  EXPECT_THAT(seen_by("team"), testing::AllOf(testing::Contains(unit_key("a", "team")),
                                              testing::Not(testing::Contains(unit_key("hidden")))));
}

TEST_F(Access, APageTokenNamesNothingOfAnotherNamespace) {
  commit({{create(local_queue("q", "q").in_namespace("a")),
           create(local_queue("q", "q").in_namespace("z")), create(unit("u")),
           create(unit("u").in_namespace("z"))}});
  api::ListPage request{.filter = {.ns = "default"}, .as_of = head(), .limit = 1};
  commit(create(unit("later")));
  std::vector<Key> listed;
  do {
    const api::Page page = run(list(request)).value();
    for (const ObjectPtr& object : page.objects) listed.push_back(object->key());
    request.from = page.next;
    EXPECT_TRUE(!page.next || page.next->ns == "default") << to_string(*page.next);
  } while (request.from);
  EXPECT_THAT(listed, ElementsAre(local_queue_key("q"), unit_key("u")));
}

TEST_F(Access, AClientIdGivesNeitherTheReceiptsNorTheConnectionOfAnotherIdentity) {
  list_identities({submitter("one"), submitter("two")});
  const Uid client{1, 2};
  const Revision since = head();
  const auto receipts = [&](Session& asking) {
    Answer<std::vector<storage::ClientTransaction>> answer;
    asking.applied_since(since, answer);
    return run(answer);
  };
  auto one = open_as("one", {.client = client});
  auto two = open_as("two", {.client = client});
  EXPECT_EQ(receipts(*two).code(), Code::Expired);  // The other may yet write.
  EXPECT_TRUE(send(*one, {{create(unit("a"))}}, 7).ok());
  EXPECT_EQ(send(*one, {{create(unit("a"))}}, 8).code(), Code::AlreadyExists);
  EXPECT_NE(one->cached_answer(8), nullptr);
  EXPECT_EQ(two->cached_answer(8), nullptr);
  one.reset();
  EXPECT_EQ(receipts(*two).code(), Code::Expired);
  two.reset();
  EXPECT_EQ(receipts(*open_as("one", {.client = client})).value().at(0).sequence, 7U);
}

}  // namespace
}  // namespace sluice::test
