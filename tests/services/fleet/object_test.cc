#include "services/fleet/object.h"

#include <absl/algorithm/container.h>
#include <gmock/gmock.h>

#include "services/fleet/fleet.h"

namespace rollcall::testing {
namespace {

// Any message serves as a payload.
std::shared_ptr<v1::Record> Machine(const std::string& uid, const std::string& payload) {
  auto record = std::make_shared<v1::Record>();
  record->set_uid(uid);
  record->set_kind("Machine");
  v1::ObjectRef message;
  message.set_name(payload);
  record->set_payload(message.SerializeAsString());
  return record;
}

class CompressedObjects : public ::testing::Test {
 protected:
  ParsedRecordCache cache;
  KindDictionary dictionary{&cache};
  Object first{Machine("a", "draining"), &dictionary};
  Object second{Machine("b", "ready"), &dictionary};
};

TEST_F(CompressedObjects, ReadTheSameAfterDecompression) {
  cache.Shrink(0);
  ASSERT_EQ(cache.size(), 0);
  EXPECT_EQ(second->uid(), "b");
  EXPECT_EQ(second.As<v1::ObjectRef>().name(), "ready");
  EXPECT_EQ(first.As<v1::ObjectRef>().name(), "draining");
  EXPECT_EQ(cache.size(), 2);
}

TEST_F(CompressedObjects, AreComparedWithoutBeingParsed) {
  cache.Shrink(0);
  EXPECT_TRUE(second.Equals(*Machine("b", "ready")));
  EXPECT_FALSE(second.Equals(*Machine("b", "reedy")));
  EXPECT_EQ(cache.size(), 0);
}

TEST_F(CompressedObjects, NeverRevertToAnOlderRecord) {
  cache.Shrink(0);
  second.Update(Machine("b", "failed"));
  cache.Shrink(0);
  EXPECT_EQ(second.As<v1::ObjectRef>().name(), "failed");
  second.Update(Machine("b", "deleting"));
  cache.Shrink(0);
  EXPECT_EQ(second.As<v1::ObjectRef>().name(), "deleting");
}

TEST_F(CompressedObjects, AreEvictedInOrderOfLastWriteNotLastRead) {
  first.Update(Machine("a", "gone"));
  { const Object deleted(Machine("c", "brief"), &dictionary); }
  const std::weak_ptr<const v1::Record> newer = first.shared_record();
  const std::weak_ptr<const v1::Record> older = second.shared_record();
  // An LRU cache would keep `second` because of this read.
  EXPECT_EQ(second.As<v1::ObjectRef>().name(), "ready");
  cache.Shrink(1);
  EXPECT_TRUE(older.expired());
  EXPECT_FALSE(newer.expired());
}

TEST(ParsedRecords, AreKeptAfterChangesButNotAfterALargeSnapshot) {
  constexpr int kMachines = 12'000;
  Fleet fleet({}, nullptr);
  const auto parsed_after = [&fleet](LogEntry::Type type) {
    std::vector<std::weak_ptr<const v1::Record>> records;
    for (int i = 0; i < kMachines; ++i) {
      const LogEntry entry{.type = type, .source = "s", .record = Machine(std::to_string(i), "")};
      records.push_back(entry.record);
      fleet.Apply(entry);
    }
    fleet.Evict(/*idle=*/false);
    return absl::c_count_if(records, [](const auto& record) { return !record.expired(); });
  };
  EXPECT_EQ(parsed_after(LogEntry::Type::kAdded), 10'000);
  EXPECT_EQ(parsed_after(LogEntry::Type::kChanged), kMachines);
}

}  // namespace
}  // namespace rollcall::testing
