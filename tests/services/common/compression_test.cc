#include "services/common/compression.h"

#include <random>

#include <gmock/gmock.h>

namespace rollcall::testing {
namespace {

std::string Noise(std::mt19937& random, size_t size) {
  std::string text(size, '\0');
  for (char& c : text) c = static_cast<char>(random());
  return text;
}

TEST(Packing, GivesBackAnyTextUnderAnyDictionary) {
  std::mt19937 random(1);
  for (const size_t known : {0, 3, 500, 70'000}) {
    const std::string dictionary = Noise(random, known);
    const Lz4Compressor compressor(dictionary);
    for (const std::string& text : {std::string(), Noise(random, 1), Noise(random, 2'000),
                                    dictionary, std::string(size_t{2} << 20U, '\0')})
      EXPECT_TRUE(Decompress(compressor.Compress(text), dictionary) == text)
          << known << " " << text.size();
  }
}

TEST(Packing, LeavesOutWhatTheDictionaryHas) {
  std::mt19937 random(1);
  const std::string sample = Noise(random, 500);
  EXPECT_GT(Lz4Compressor().Compress(sample).size(), 500);
  EXPECT_LT(Lz4Compressor(sample).Compress(sample + "more").size(), 30);
}

TEST(Packing, RefusesWhatIsCutShortOrClaimsToBeHuge) {
  const std::string compressed =
      Lz4Compressor().Compress("one two three, one two three, one two three");
  for (size_t size = 0; size < compressed.size(); ++size)
    EXPECT_EQ(Decompress(compressed.substr(0, size)), std::nullopt) << size;
  EXPECT_EQ(Decompress("\xff\xff\xff\xff\x07tiny"), std::nullopt);
}

}  // namespace
}  // namespace rollcall::testing
