#include "storage/codec/record.h"

#include <gmock/gmock.h>

#include <random>

#include "tests/storage/codec/samples.h"

namespace sluice::test {
namespace {

using codec::Extent;

std::string record_of(const Object& object, Extent extent = Extent::Whole) {
  std::string bytes;
  codec::append_record(bytes, ChangeType::Updated, Cause::Imported, Revision{7}, object, extent);
  return bytes;
}

TEST(Record, KeepsEveryFieldOfEveryKind) {
  for (const KindInfo& kind : all_kinds()) {
    for (const Object& object : {filled_object(kind.kind), make_object({kind.kind})}) {
      const Result<codec::Record> record = codec::decode_record(record_of(object));
      EXPECT_TRUE(record && record->object == object) << kind.name << ": " << outcome_of(record);
    }
  }
}

TEST(Record, KeepsEmptyValuesThatDifferFromTheirDefaults) {
  Object lease = make_object({Kind::Lease});
  lease.edit_spec<Box<LeaseSpec>>().edit().holder_identity = "";
  Object forever = make_object({Kind::Settings});
  forever.edit_spec<Box<Settings>>().edit().keep_finished.reset();
  Object zeros = make_object({Kind::Unit});
  zeros.edit_spec<UnitSpec>() = {
      .pod_sets = {{.name = "", .count = 0, .pod = {.requests = {{"a", {-1}}}}}}, .priority = 0};
  for (const Object& object : {lease, forever, zeros}) {
    EXPECT_TRUE(codec::decode_record(record_of(object))->object == object);
  }
}

TEST(Record, OfAStatusChangeOmitsTheDefinition) {
  const Object object = filled_object(Kind::Unit);
  const std::string bytes = record_of(object, Extent::Changed);
  const codec::Record record = codec::decode_record(bytes).value();
  EXPECT_FALSE(record.has_definition);
  EXPECT_TRUE(*codec::to_change(record, &object)->object == object);

  Object redefined = object;
  redefined.defined_at = redefined.revision;
  EXPECT_THAT(outcome_of(codec::to_change(record, &redefined)), testing::HasSubstr("is missing"));
  EXPECT_TRUE(codec::decode_record(record_of(redefined, Extent::Changed))->object.definition ==
              object.definition);
}

TEST(Record, CanBePeekedAtAnyAlignmentAndAmongOthers) {
  const Object object = filled_object(Kind::Unit);
  const std::string record = record_of(object);
  const std::string bytes = "odd" + record + record;
  const codec::RecordPeek peek = codec::peek_record(std::string_view(bytes).substr(3)).value();
  const codec::RecordHeader expected{ChangeType::Updated,
                                     Cause::Imported,
                                     object.metadata().uid,
                                     object.metadata().created_at,
                                     object.revision,
                                     object.defined_at,
                                     object.edited_at,
                                     Revision{7},
                                     true};
  EXPECT_TRUE(peek == expected && peek.key() == object.key());
  EXPECT_EQ(peek.size, record.size());
}

TEST(Record, HoldsAnObjectOfTheLargestSizeAndLeavesNoTraceInTheNext) {
  const Object small = filled_object(Kind::Lease);
  const std::string before = record_of(small);
  Object large = filled_object(Kind::Unit);
  large.edit_spec<UnitSpec>().payload = std::string(1'500'000, 'x');
  EXPECT_TRUE(codec::decode_record(record_of(large))->object == large);
  EXPECT_EQ(record_of(small), before);
}

TEST(Record, ThatIsCutShortIsDamaged) {
  const std::string bytes = record_of(filled_object(Kind::Lease));
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    ASSERT_EQ(outcome_of(codec::decode_record(bytes.substr(0, size))), "the record is cut short");
  }
}

TEST(Record, WithAnyBytesChangedIsRefusedOrIsAUsableObject) {
  const std::string bytes = record_of(filled_object(Kind::Unit));
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string damaged = bytes;
    for (int i = 0; i < 3; ++i) damaged[random() % damaged.size()] = static_cast<char>(random());
    const Result<codec::Record> record = codec::decode_record(damaged);
    if (!record) {
      refused += record.error().code == Code::Damaged ? 1 : 0;
    } else if (record->has_definition) {
      ASSERT_TRUE(codec::decode_record(record_of(record->object))->object == record->object);
    }
  }
  EXPECT_GT(refused, 500);
}

TEST(RecordDecoder, SharesWhatNeighboursHaveInCommon) {
  Object object = filled_object(Kind::Unit);
  codec::RecordDecoder decoder;
  const Object first = decoder.decode(record_of(object))->object;
  const Object second = decoder.decode(record_of(object))->object;
  object.edit_spec<UnitSpec>().pod_sets.edit()[0].count = 9;
  const Object third = decoder.decode(record_of(object))->object;

  const auto pod_sets = [](const Object& unit) {
    return unit.spec_as<UnitSpec>().pod_sets.begin();
  };
  EXPECT_TRUE(third == object);
  EXPECT_EQ(pod_sets(first), pod_sets(second));
  EXPECT_TRUE(pod_sets(first)->pod.json.view().data() == pod_sets(third)->pod.json.view().data());
}

}  // namespace
}  // namespace sluice::test
