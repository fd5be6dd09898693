#include "storage/sql/dictionary.h"

#include <algorithm>

namespace rollcall::sql {
namespace {

// Each commit and each read that touches a folder unpacks its lexicon.
constexpr size_t kMaxDictionaryBytes = size_t{16} << 10U;
// Names and times are always new, and not worth keeping.
constexpr size_t kAlwaysNew = 80;
constexpr size_t kUsualRatio = 10;

}  // namespace

std::optional<std::string> Dictionary::Read(absl::string_view stored) {
  return stored.empty() ? "" : Decompress(stored);
}

std::string Dictionary::Compress(absl::string_view text) {
  std::string compressed = compressor_->Compress(text);
  if (compressed.size() <= std::max(kAlwaysNew, text.size() / kUsualRatio) ||
      text_.size() + text.size() > kMaxDictionaryBytes)
    return compressed;
  text_.append(text.data(), text.size());
  has_grown_ = true;
  return compressor_.emplace(text_).Compress(text);
}

}  // namespace rollcall::sql
