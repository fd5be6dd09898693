#include "services/common/compression.h"

#include <random>

#include <gmock/gmock.h>

namespace rollcall::testing {
namespace {

std::string RandomBytes(std::mt19937& random, size_t size) {
  std::string text(size, '\0');
  for (char& c : text) c = static_cast<char>(random());
  return text;
}

TEST(Compression, RoundTripsAnyTextWithAnyDictionary) {
  std::mt19937 random(1);
  for (const size_t dictionary_size : {0, 3, 500, 70'000}) {
    const std::string dictionary = RandomBytes(random, dictionary_size);
    const Lz4Compressor compressor(dictionary);
    for (const std::string& text :
         {std::string(), RandomBytes(random, 1), RandomBytes(random, 2'000), dictionary,
          std::string(size_t{2} << 20U, '\0')})
      EXPECT_TRUE(Decompress(compressor.Compress(text), dictionary) == text)
          << dictionary_size << " " << text.size();
  }
}

TEST(Compression, ShrinksTextThatMatchesTheDictionary) {
  std::mt19937 random(1);
  const std::string dictionary = RandomBytes(random, 500);
  EXPECT_GT(Lz4Compressor().Compress(dictionary).size(), 500);
  EXPECT_LT(Lz4Compressor(dictionary).Compress(dictionary + "more").size(), 30);
}

TEST(Compression, RejectsTruncatedInputAndHugeSizes) {
  const std::string compressed =
      Lz4Compressor().Compress("one two three, one two three, one two three");
  for (size_t size = 0; size < compressed.size(); ++size)
    EXPECT_EQ(Decompress(compressed.substr(0, size)), std::nullopt) << size;
  EXPECT_EQ(Decompress("\xff\xff\xff\xff\x07tiny"), std::nullopt);
}

}  // namespace
}  // namespace rollcall::testing
