#include "services/common/text.h"

#include <algorithm>
#include <numeric>

#include <absl/random/random.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fnmatch.h>

namespace rollcall {
namespace {

struct Character {
  char32_t code = 0;
  size_t length = 0;  // 0 if the bytes are not valid UTF-8.
};

Character FirstCharacter(absl::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {lead, 1};
  const size_t length = lead >= 0xF0 ? 4 : (lead >= 0xE0 ? 3 : 2);
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return {};
  char32_t code = lead & (0x7FU >> length);
  for (size_t i = 1; i < length; ++i) {
    const auto next = static_cast<unsigned char>(text[i]);
    if ((next & 0xC0U) != 0x80) return {};
    code = (code << 6U) | (next & 0x3FU);
  }
  constexpr char32_t kSmallest[] = {0, 0, 0x80, 0x800, 0x10000};
  if (code < kSmallest[length] || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) return {};
  return {code, length};
}

bool NeedsEscape(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

size_t EditDistance(absl::string_view a, absl::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const bool same = absl::ascii_tolower(letter) == absl::ascii_tolower(b[j - 1]);
      const size_t best = std::min({diagonal + (same ? 0 : 1), row[j] + 1, row[j - 1] + 1});
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

}  // namespace

std::string Printable(absl::string_view text) {
  std::string result;
  while (!text.empty()) {
    const Character next = FirstCharacter(text);
    if (next.length == 0 || (next.length == 1 && NeedsEscape(next.code))) {
      absl::StrAppendFormat(&result, "\\x%02x", static_cast<unsigned char>(text[0]));
    } else if (NeedsEscape(next.code)) {
      absl::StrAppendFormat(&result, "\\u%04x", static_cast<uint32_t>(next.code));
    } else {
      result.append(text.data(), next.length);
    }
    text.remove_prefix(std::max<size_t>(next.length, 1));
  }
  return result;
}

std::string Excerpt(absl::string_view text, size_t limit) {
  text = absl::StripAsciiWhitespace(text);
  const size_t room = text.size() <= limit ? limit : limit - 3;
  std::string result;
  while (!text.empty()) {
    const size_t length = FirstCharacter(text).length;
    if (result.size() + std::max<size_t>(length, 1) > room) return result + "...";
    absl::StrAppend(&result, length == 0 ? "?" : text.substr(0, length));
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

std::string ShellQuote(absl::string_view word) {
  const bool plain = !word.empty() && std::all_of(word.begin(), word.end(), [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("-_./:=+,@", c);
  });
  if (plain) return std::string(word);
  return absl::StrCat("'", absl::StrReplaceAll(word, {{"'", "'\\''"}}), "'");
}

std::string Pluralize(int64_t count, absl::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

std::string JoinNames(const std::vector<std::string>& names, size_t total) {
  total = std::max(total, names.size());
  const size_t shown = std::min<size_t>(names.size(), total == 4 ? 4 : 3);
  std::string result =
      absl::StrJoin(names.begin(), names.begin() + static_cast<ptrdiff_t>(shown), ", ");
  if (total > shown) absl::StrAppend(&result, " and ", total - shown, " more");
  return result;
}

bool IsGlob(absl::string_view pattern) {
  return pattern.find_first_of("*?[") != absl::string_view::npos;
}

bool MatchesGlob(const std::string& pattern, const std::string& name) {
  return pattern.empty() || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

std::vector<std::string> SimilarNames(absl::string_view wanted,
                                      std::vector<std::string> candidates) {
  constexpr size_t kMaxNameLength = 253;
  if (wanted.size() > kMaxNameLength) return {};
  const size_t tolerance = std::max<size_t>(2, wanted.size() / 4);
  std::vector<std::pair<size_t, std::string>> similar;
  for (std::string& candidate : candidates) {
    const size_t distance = EditDistance(wanted, candidate);
    const bool is_substring = wanted.size() >= 3 && absl::StrContains(candidate, wanted);
    if (distance <= tolerance || is_substring) similar.emplace_back(distance, std::move(candidate));
  }
  std::sort(similar.begin(), similar.end());
  similar.erase(std::unique(similar.begin(), similar.end()), similar.end());
  std::vector<std::string> names;
  for (size_t i = 0; i < similar.size() && i < 3; ++i)
    names.push_back(std::move(similar[i].second));
  return names;
}

uint64_t StableHash(absl::string_view text) {
  uint64_t hash = 0xcbf29ce484222325U;
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3U;
  return hash;
}

std::string RandomId() {
  absl::BitGen random;
  return absl::StrFormat("%016x%016x", absl::Uniform<uint64_t>(random),
                         absl::Uniform<uint64_t>(random));
}

}  // namespace rollcall
