#include "services/common/json_text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

namespace rollcall {

size_t EndOfString(absl::string_view text, size_t start) {
  size_t i = start + 1;
  while (i < text.size() && text[i] != '"') i += text[i] == '\\' ? 2 : 1;
  return i;
}

std::string WithinParserLimits(absl::string_view text) {
  constexpr size_t kMaxSafeDigits = 18;
  std::string out;
  size_t depth = 0;
  for (size_t i = 0, end = 0; i < text.size(); i = end) {
    const char c = text[i];
    const bool is_number = c == '-' || absl::ascii_isdigit(c);
    end = i + 1;
    if (c == '"') end = EndOfString(text, i) + 1;
    if (is_number) end = std::min(text.find_first_not_of("+-.0123456789Ee", i), text.size());
    const absl::string_view token = text.substr(i, end - i);
    if ((c == '{' || c == '[') && ++depth == kMaxNestingDepth + 1) absl::StrAppend(&out, kTooDeep);
    if (depth <= kMaxNestingDepth) {
      const bool may_overflow =
          is_number && (token.size() > kMaxSafeDigits || token.find_first_of("Ee") < token.size());
      absl::StrAppend(&out, may_overflow ? "\"" : "", token, may_overflow ? "\"" : "");
    }
    if ((c == '}' || c == ']') && depth > 0) --depth;
  }
  return out;
}

// simdjson does not say where an error is.
size_t FindSyntaxError(absl::string_view text) {
  struct Locator : nlohmann::detail::json_sax_acceptor<nlohmann::json> {
    bool parse_error(size_t position, const std::string& /*token*/,
                     const nlohmann::json::exception& /*error*/) {
      offset = position - 1;
      return false;
    }
    size_t offset = SIZE_MAX;
  } locator;
  nlohmann::json::sax_parse(text.begin(), text.end(), &locator);
  return std::min(locator.offset, text.size());
}

std::vector<size_t> FindItems(absl::string_view text) {
  std::vector<size_t> offsets;
  const size_t item_depth = text.substr(0, 1) == "[" ? 1 : 2;
  bool in_items = item_depth == 1;
  size_t depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') {
      if (depth + 1 == item_depth) in_items = text.substr(i, 7) == "\"items\"";
      i = EndOfString(text, i);
    } else if (text[i] == '{' || text[i] == '[') {
      if (in_items && depth == item_depth) offsets.push_back(i);
      ++depth;
    } else if (text[i] == '}' || text[i] == ']') {
      --depth;
    }
  }
  return offsets;
}

}  // namespace rollcall
