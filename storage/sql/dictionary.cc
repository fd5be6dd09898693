#include "storage/sql/dictionary.h"

#include <algorithm>

namespace rollcall::sql {
namespace {

// Each commit and each read that touches a folder unpacks its lexicon.
constexpr size_t kLargestLexicon = size_t{16} << 10U;
// Names and times are always new, and not worth keeping.
constexpr size_t kAlwaysNew = 80;
constexpr size_t kUsualRatio = 10;

}  // namespace

std::optional<std::string> Lexicon::Read(absl::string_view stored) {
  return stored.empty() ? "" : Unpack(stored);
}

std::string Lexicon::Pack(absl::string_view text) {
  std::string packed = packer_->Pack(text);
  if (packed.size() <= std::max(kAlwaysNew, text.size() / kUsualRatio) ||
      text_.size() + text.size() > kLargestLexicon)
    return packed;
  text_.append(text.data(), text.size());
  has_grown_ = true;
  return packer_.emplace(text_).Pack(text);
}

}  // namespace rollcall::sql
