#include "storage/sql/dictionary.h"

#include <gmock/gmock.h>

#include "services/common/text.h"

namespace rollcall::testing {
namespace {

std::string Novel() {
  std::string text;
  while (text.size() < 400) text += RandomId();
  return text;
}

TEST(Dictionary, LearnsATextOnce) {
  sql::Dictionary dictionary("");
  const std::string text = Novel();
  dictionary.Compress(text);
  EXPECT_EQ(dictionary.size(), text.size());
  EXPECT_LT(dictionary.Compress("machine-2" + text).size(), 40);
  EXPECT_EQ(dictionary.size(), text.size());
}

TEST(Dictionary, StillUnpacksOldEntriesOnceItHasGrownToItsLimit) {
  struct Entry {
    std::string text, compressed;
    int64_t known;
  };
  std::vector<Entry> entries;
  std::string stored;
  for (int commit = 0; commit < 100; ++commit) {
    sql::Dictionary dictionary(sql::Dictionary::Read(stored).value());
    const std::string text = Novel();
    entries.push_back({text, dictionary.Compress(text), dictionary.size()});
    if (dictionary.has_grown()) stored = dictionary.Stored();
  }
  const std::string last = sql::Dictionary::Read(stored).value();
  EXPECT_LE(last.size(), 16 << 10);
  for (const Entry& entry : entries)
    EXPECT_EQ(Decompress(entry.compressed, last.substr(0, entry.known)), entry.text);
}

}  // namespace
}  // namespace rollcall::testing
