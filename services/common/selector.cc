#include "services/common/selector.h"

#include <algorithm>

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "services/common/status_macros.h"

namespace rollcall {
namespace {

bool IsLabelCharacter(char c) {
  return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.' || c == '/';
}

// The length of the first term: up to a comma that is not in parentheses.
size_t TermLength(absl::string_view text) {
  bool in_set = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '(' || text[i] == ')') in_set = text[i] == '(';
    if (text[i] == ',' && !in_set) return i;
  }
  return text.size();
}

}  // namespace

absl::StatusOr<Selector::Term> Selector::ParseTerm(absl::string_view text) {
  const auto invalid = [original = text] {
    return InvalidArgument("'", original,
                           "' is not a label selector term; write it like role=infra, ",
                           "role!=infra, role, !role or 'role in (a,b)'");
  };
  Term term;
  text = absl::StripAsciiWhitespace(text);
  term.negated = absl::ConsumePrefix(&text, "!");
  text = absl::StripLeadingAsciiWhitespace(text);
  term.key.assign(text.begin(), std::find_if_not(text.begin(), text.end(), IsLabelCharacter));
  text = absl::StripLeadingAsciiWhitespace(text.substr(term.key.size()));
  if (term.key.empty() || (term.negated && !text.empty())) return invalid();
  if (text.empty()) return term;

  term.negated = absl::StartsWith(text, "!=") || absl::StartsWith(text, "notin");
  if (absl::ConsumePrefix(&text, "notin") || absl::ConsumePrefix(&text, "in")) {
    text = absl::StripLeadingAsciiWhitespace(text);
    if (!absl::ConsumePrefix(&text, "(") || !absl::ConsumeSuffix(&text, ")")) return invalid();
  } else if (!absl::ConsumePrefix(&text, "!=") && !absl::ConsumePrefix(&text, "==") &&
             !absl::ConsumePrefix(&text, "=")) {
    return invalid();
  }
  for (absl::string_view value : absl::StrSplit(text, ',')) {
    value = absl::StripAsciiWhitespace(value);
    if (!std::all_of(value.begin(), value.end(), IsLabelCharacter)) return invalid();
    term.values.emplace_back(value);
  }
  return term;
}

absl::StatusOr<Selector> Selector::Parse(absl::string_view text) {
  constexpr size_t kMaxBytes = size_t{32} << 10U;
  if (text.size() > kMaxBytes)
    return InvalidArgument("a label selector is over 32 KiB; shorten it");
  Selector selector;
  if (absl::StripAsciiWhitespace(text).empty()) return selector;
  while (true) {
    const size_t length = TermLength(text);
    ASSIGN_OR_RETURN(selector.terms_.emplace_back(), ParseTerm(text.substr(0, length)));
    if (length == text.size()) return selector;
    text.remove_prefix(length + 1);
  }
}

bool Selector::Term::Matches(const std::string* value) const {
  return negated != (value != nullptr && (values.empty() || absl::c_linear_search(values, *value)));
}

bool Selector::Matches(const Labels& labels) const {
  return absl::c_all_of(terms_,
                        [&labels](const Term& term) { return term.Matches(labels(term.key)); });
}

bool Selector::IsContradictedBy(const Labels& labels) const {
  return absl::c_any_of(terms_, [&labels](const Term& term) {
    const std::string* value = labels(term.key);
    return value != nullptr && !term.Matches(value);
  });
}

bool Selector::IsValidLabel(absl::string_view key, absl::string_view value) {
  // Kubernetes' limits.
  constexpr size_t kMaxKeyLength = 317;
  constexpr size_t kMaxValueLength = 63;
  return !key.empty() && key.size() <= kMaxKeyLength && value.size() <= kMaxValueLength &&
         absl::c_all_of(key, IsLabelCharacter) && absl::c_all_of(value, IsLabelCharacter);
}

}  // namespace rollcall
