#include "storage/sql/dictionary.h"

#include <gmock/gmock.h>

#include "services/common/text.h"

namespace rollcall::testing {
namespace {

std::string RandomText() {
  std::string text;
  while (text.size() < 400) text += RandomId();
  return text;
}

TEST(Dictionary, AddsATextOnlyOnce) {
  sql::Dictionary dictionary("");
  const std::string text = RandomText();
  dictionary.Compress(text);
  EXPECT_EQ(dictionary.size(), text.size());
  EXPECT_LT(dictionary.Compress("machine-2" + text).size(), 40);
  EXPECT_EQ(dictionary.size(), text.size());
}

TEST(Dictionary, StillDecompressesOldEntriesAtItsMaxSize) {
  struct Entry {
    std::string text, compressed;
    int64_t dictionary_size;
  };
  std::vector<Entry> entries;
  std::string stored;
  for (int commit = 0; commit < 100; ++commit) {
    sql::Dictionary dictionary(sql::Dictionary::Deserialize(stored).value());
    const std::string text = RandomText();
    entries.push_back({text, dictionary.Compress(text), dictionary.size()});
    if (dictionary.has_grown()) stored = dictionary.Serialize();
  }
  const std::string last = sql::Dictionary::Deserialize(stored).value();
  EXPECT_LE(last.size(), 16 << 10);
  for (const Entry& entry : entries)
    EXPECT_EQ(Decompress(entry.compressed, last.substr(0, entry.dictionary_size)), entry.text);
}

}  // namespace
}  // namespace rollcall::testing
