#include "engine/model/annotations.h"
#include "tests/engine/validation/cases.h"

namespace sluice::test {
namespace {

void annotate(Metadata& metadata, std::string_view name, std::string_view value) {
  set_label(metadata.annotations, name, value);
}

TEST(ObjectRules, NamesFollowTheirKind) {
  const std::initializer_list<std::pair<Key, const char*>> cases{
      {{Kind::Lease, "default", "a.b"}, ""},
      {{Kind::Lease, "default", "A:b"}, "metadata.name"},
      {{Kind::Event, "default", "A:b"}, ""},
      {{Kind::Lease, "", "a"}, "metadata.namespace"},
      {{Kind::Cohort, "default", "a"}, "metadata.namespace"},
      {{Kind::Namespace, "", "a.b"}, "metadata.name"},
      {{Kind::Settings, "", "settings"}, ""},
      {{Kind::Settings, "", "mine"}, "metadata.name"},
      {{Kind::PriorityClass, "", "system-mine"}, "metadata.name"},
      {{Kind::WorkloadPriorityClass, "", "system-mine"}, ""}};
  for (const auto& [key, field] : cases) {
    EXPECT_EQ(field_of(validate_definition(*make_object(key).definition)), field) << to_string(key);
  }
}

TEST(ObjectRules, SpecAndStatusMustBeTheKindsOwn) {
  expect_edits<Object>(make_object({Kind::Lease, "default", "a"}), Write::Update,
                       {
                           {"spec", [](Object& o) { o.definition.edit().spec = UnitSpec{}; }},
                           {"spec", [](Object& o) { o.definition.edit().spec = Box<LeaseSpec>(); }},
                           {"status", [](Object& o) { o.status = UnitStatus{}; }},
                       });
}

TEST(ObjectRules, Metadata) {
  expect_edits<Metadata>(
      unit("a").object(), Write::Create,
      {
          {"metadata.labels",
           [](Metadata& m) {
             m.labels = {{"a b", "c"}};
           }},
          {"metadata.labels",
           [](Metadata& m) {
             m.labels = {{"b", ""}, {"a", ""}};
           }},
          {"metadata.labels[a]",
           [](Metadata& m) {
             m.labels = {{"a", "b c"}};
           }},
          {"", [](Metadata& m) { annotate(m, "a", "any \u00e9\n"); }},
          {"metadata.annotations[a]", [](Metadata& m) { annotate(m, "a", "\xff"); }},
          {"metadata.annotations[kueue.x-k8s.io/elastic-job]",
           [](Metadata& m) { annotate(m, "kueue.x-k8s.io/elastic-job", "true"); }},
          {"metadata.annotations[sluice/admission]",
           [](Metadata& m) { annotate(m, annotation::admission, "external"); }},
          {"metadata.annotations[kueue.x-k8s.io/admission-gated-by]",
           [](Metadata& m) { annotate(m, annotation::gated_by, "gate"); }},
          {"metadata.annotations[kueue.x-k8s.io/admission-gated-by]",
           [](Metadata& m) { annotate(m, annotation::gated_by, "a.io/b,a.io/b"); }},
          {"metadata.finalizers[0]", [](Metadata& m) { m.finalizers = {"a b"}; }},
          {"metadata.ownerReferences[0].uid",
           [](Metadata& m) {
             m.owner_references = {{"v1", "Job", "a"}};
           }},
          {"metadata.ownerReferences[1].controller",
           [](Metadata& m) {
             m.owner_references = numbered(2, &OwnerReference::uid, {"v1", "Job", "a", "", true});
           }},
      });
  expect_edits<Metadata>(cluster_queue("q")
                             .annotation(annotation::admission, "external")
                             .annotation(annotation::minimum_run_time, "5m")
                             .object(),
                         Write::Update,
                         {
                             {"metadata.annotations[sluice/admission]",
                              [](Metadata& m) { annotate(m, annotation::admission, "manual"); }},
                             {"metadata.annotations[sluice/release-deadline]",
                              [](Metadata& m) { annotate(m, annotation::release_deadline, "30"); }},
                             {"metadata.annotations[sluice/deadline]",
                              [](Metadata& m) { annotate(m, "sluice/deadline", "30s"); }},
                         });
}

TEST(ObjectRules, GatesAndTheFinalizersOfADeletedObjectOnlyShrink) {
  Object doomed =
      unit("a").annotation(annotation::gated_by, "a.io/x, a.io/y").finalizer("a.io/keep").object();
  doomed.definition.edit().metadata.deletion_time = Timestamp();
  expect_edits<Metadata>(
      doomed, Write::Update,
      {
          {"", [](Metadata& m) { annotate(m, annotation::gated_by, "a.io/y"); }},
          {"", [](Metadata& m) { m.annotations = {}; }},
          {"metadata.annotations[kueue.x-k8s.io/admission-gated-by]",
           [](Metadata& m) { annotate(m, annotation::gated_by, "a.io/z"); }},
          {"", [](Metadata& m) { m.finalizers = {}; }},
          {"metadata.finalizers[1]", [](Metadata& m) { m.finalizers.push_back("a.io/more"); }},
      });
}

TEST(ObjectRules, ClassesLeasesAndEvents) {
  using Class = PriorityClassSpec;
  expect_edits<Class>(priority_class("high", 1).object(), Write::Update,
                      {
                          {"", [](Class& s) { s.value = 2'000'000'000; }},
                          {"description", [](Class& s) { s.description = std::string(2049, 'x'); }},
                          {"globalDefault", [](Class& s) { s.global_default = true; }},
                      });
  expect_edits<Class>(make_object(key_of(Kind::PriorityClass, "high")), Write::Update,
                      {
                          {"value", [](Class& s) { s.value = 1; }},
                          {"preemptionPolicy", [](Class& s) { s.preemption_policy = "Always"; }},
                      });
  expect_edits<LeaseSpec>(
      make_object({Kind::Lease, "default", "a"}), Write::Update,
      {{"spec.leaseDurationSeconds", [](LeaseSpec& s) { s.lease_duration_seconds = 0; }}});
  expect_edits<EventSpec>(make_object({Kind::Event, "default", "a"}), Write::Update,
                          {{"related.name", [](EventSpec& s) { s.related.edit().name = "\xff"; }}});
}

TEST(ObjectRules, Settings) {
  expect_edits<Settings>(
      make_object(key_of(Kind::Settings, settings_name)), Write::Update,
      {
          {"spec.fairSharing.preemptionStrategies",
           [](Settings& s) {
             s.fair_sharing = FairSharingSettings{
                 {ShareStrategy::LessThanInitialShare, ShareStrategy::LessThanOrEqualToFinalShare}};
           }},
          {"spec.admissionFairSharing.usageSamplingInterval",
           [](Settings& s) { s.admission_fair_sharing.edit().usage_sampling_interval = {}; }},
          {"spec.waitForPodsReady.timeout",
           [](Settings& s) { s.wait_for_pods_ready.edit().timeout = {}; }},
          {"spec.resources.transformations[1].input",
           [](Settings& s) {
             s.resources.transformations = {{"cpu"}, {"cpu"}};
           }},
          {"spec.resources.transformations[0].outputs[a]",
           [](Settings& s) {
             s.resources.transformations = {{.input = "cpu", .outputs = {{"a", {"x"}}}}};
           }},
          {"spec.keepFinished", [](Settings& s) { s.keep_finished = Duration(-1); }},
      });
}

}  // namespace
}  // namespace sluice::test
