#include "services/common/version.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

namespace rollcall {
namespace {

// "+rke2r10" as the pattern "+rke#r#" and the numbers {2, 10}.
struct Build {
  std::string pattern;
  std::vector<int64_t> numbers;
};

std::optional<Build> ParseBuild(absl::string_view suffix) {
  // An EKS suffix is a commit hash, which contains digits but has no order.
  if (suffix.empty() || absl::StartsWith(suffix, "-eks-")) return std::nullopt;
  Build build;
  while (!suffix.empty()) {
    const size_t digits = std::min(suffix.find_first_not_of("0123456789"), suffix.size());
    if (digits > 0 && !absl::SimpleAtoi(suffix.substr(0, digits), &build.numbers.emplace_back())) {
      return std::nullopt;
    }
    build.pattern += digits > 0 ? '#' : suffix[0];
    suffix.remove_prefix(std::max<size_t>(digits, 1));
  }
  return build;
}

}  // namespace

std::optional<Version> Version::Parse(absl::string_view text) {
  text = absl::StripPrefix(absl::StripAsciiWhitespace(text), "v");
  const size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  Version version{.suffix = std::string(text.substr(end))};
  if (end < text.size() && text[end] != '-' && text[end] != '+') return std::nullopt;
  for (const absl::string_view part : absl::StrSplit(text.substr(0, end), '.')) {
    if (!absl::SimpleAtoi(part, &version.numbers.emplace_back())) return std::nullopt;
  }
  if (version.numbers.size() > 3) return std::nullopt;
  return version;
}

std::weak_ordering Compare(const Version& a, const Version& b) {
  for (size_t i = 0; i < a.numbers.size() && i < b.numbers.size(); ++i) {
    if (a.numbers[i] != b.numbers[i]) return a.numbers[i] <=> b.numbers[i];
  }
  const std::optional<Build> first = ParseBuild(a.suffix);
  const std::optional<Build> second = ParseBuild(b.suffix);
  if (!first || !second || first->pattern != second->pattern) return std::weak_ordering::equivalent;
  if (first->numbers == second->numbers) return std::weak_ordering::equivalent;
  return std::lexicographical_compare(first->numbers.begin(), first->numbers.end(),
                                      second->numbers.begin(), second->numbers.end())
             ? std::weak_ordering::less
             : std::weak_ordering::greater;
}

bool SameVersion(absl::string_view a, absl::string_view b) {
  if (a == b) return true;
  const auto first = Version::Parse(a);
  const auto second = Version::Parse(b);
  return first && second && std::is_eq(Compare(*first, *second));
}

bool SameSpecVersion(absl::string_view a, absl::string_view b) {
  if (a == b) return true;
  const std::string first = Version::Parse(a).value_or(Version()).suffix;
  const std::string second = Version::Parse(b).value_or(Version()).suffix;
  return SameVersion(a, b) && (first.empty() || second.empty() || first == second);
}

bool OlderVersion(absl::string_view a, absl::string_view b) {
  if (a == b) return false;
  const auto first = Version::Parse(a);
  const auto second = Version::Parse(b);
  return first && second && std::is_lt(Compare(*first, *second));
}

bool AsksForVersion(absl::string_view desired, absl::string_view wanted) {
  const auto parsed = Version::Parse(desired);
  const bool minor_only = parsed && parsed->numbers.size() < 3 && SameVersion(desired, wanted);
  return minor_only || SatisfiesVersion(desired, wanted);
}

bool HaveSameMajor(absl::string_view a, absl::string_view b) {
  const auto first = Version::Parse(a);
  const auto second = Version::Parse(b);
  return first && second && first->numbers[0] == second->numbers[0];
}

bool SatisfiesVersion(absl::string_view version, absl::string_view wanted) {
  const auto have = Version::Parse(version);
  const auto want = Version::Parse(wanted);
  if (!have || !want || have->numbers.size() < want->numbers.size()) return false;
  return std::equal(want->numbers.begin(), want->numbers.end(), have->numbers.begin()) &&
         (have->suffix.empty() || want->suffix.empty() || have->suffix == want->suffix);
}

}  // namespace rollcall
