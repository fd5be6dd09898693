#include "storage/sql/dictionary.h"

#include <algorithm>

namespace rollcall::sql {
namespace {

// Kept small, because every commit and read that touches an owner group decompresses its
// dictionary.
constexpr size_t kMaxDictionaryBytes = size_t{16} << 10U;
// A text that compresses to this size, or by this ratio, is not added to the dictionary. What
// remains is mostly names and timestamps, which do not repeat.
constexpr size_t kAcceptableBytes = 80;
constexpr size_t kAcceptableRatio = 10;

}  // namespace

std::optional<std::string> Dictionary::Deserialize(absl::string_view stored) {
  return stored.empty() ? "" : Decompress(stored);
}

std::string Dictionary::Compress(absl::string_view text) {
  std::string compressed = compressor_->Compress(text);
  if (compressed.size() <= std::max(kAcceptableBytes, text.size() / kAcceptableRatio) ||
      text_.size() + text.size() > kMaxDictionaryBytes)
    return compressed;
  text_.append(text.data(), text.size());
  has_grown_ = true;
  return compressor_.emplace(text_).Compress(text);
}

}  // namespace rollcall::sql
