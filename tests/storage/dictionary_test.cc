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

TEST(Lexicon, LearnsATextOnce) {
  sql::Lexicon lexicon("");
  const std::string text = Novel();
  lexicon.Pack(text);
  EXPECT_EQ(lexicon.size(), text.size());
  EXPECT_LT(lexicon.Pack("machine-2" + text).size(), 40);
  EXPECT_EQ(lexicon.size(), text.size());
}

TEST(Lexicon, StillUnpacksOldEntriesOnceItHasGrownToItsLimit) {
  struct Entry {
    std::string text, packed;
    int64_t known;
  };
  std::vector<Entry> entries;
  std::string stored;
  for (int commit = 0; commit < 100; ++commit) {
    sql::Lexicon lexicon(sql::Lexicon::Read(stored).value());
    const std::string text = Novel();
    entries.push_back({text, lexicon.Pack(text), lexicon.size()});
    if (lexicon.has_grown()) stored = lexicon.Stored();
  }
  const std::string last = sql::Lexicon::Read(stored).value();
  EXPECT_LE(last.size(), 16 << 10);
  for (const Entry& entry : entries)
    EXPECT_EQ(Unpack(entry.packed, last.substr(0, entry.known)), entry.text);
}

}  // namespace
}  // namespace rollcall::testing
