#include "services/fleet/access_scope.h"

#include <absl/algorithm/container.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>

#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/fleet/source.h"

namespace rollcall {

absl::StatusOr<AccessScope> AccessScope::Parse(const std::vector<std::string>& scopes) {
  AccessScope access;
  access.patterns_.clear();
  access.text_ = absl::StrJoin(scopes, ", ");
  for (const std::string& text : scopes) {
    const size_t slash = text.rfind('/');
    Pattern pattern{text.substr(0, slash),
                    slash == std::string::npos ? "*" : text.substr(slash + 1)};
    const auto allowed = [](char c) {
      return IsSourceNameCharacter(c) || absl::StrContains("*?[]!", c);
    };
    if (pattern.source.empty() || pattern.ns.empty() || !absl::c_all_of(text, allowed))
      return InvalidArgument(
          "'", Excerpt(text, 80),
          "' is not a valid scope; write it like prod-eu, 'prod-*' or 'prod-*/team-a'");
    access.patterns_.push_back(std::move(pattern));
  }
  return access;
}

bool AccessScope::AllowsSource(const std::string& source) const {
  return absl::c_any_of(patterns_, [&source](const Pattern& p) {
    return p.source == "*" || MatchesGlob(p.source, source);
  });
}

bool AccessScope::Allows(const std::string& source, const std::string& ns) const {
  return absl::c_any_of(patterns_, [&](const Pattern& pattern) {
    return (pattern.source == "*" || MatchesGlob(pattern.source, source)) &&
           (pattern.ns == "*" || (!ns.empty() && MatchesGlob(pattern.ns, ns)));
  });
}

bool AccessScope::AllowsEverything() const {
  return absl::c_any_of(patterns_, [](const Pattern& p) { return p.source == "*" && p.ns == "*"; });
}

absl::Status AccessScope::Check(const std::string& source, const std::string& ns) const {
  // Each is matched against every source.
  constexpr size_t kMaxPatterns = 1000;
  const std::vector<std::string> globs = SplitSourcePatterns(source);
  if (globs.size() > kMaxPatterns)
    return InvalidArgument("more than ", kMaxPatterns, " sources are named; use a glob");
  const auto is_allowed = [&](const std::string& glob) {
    return absl::c_any_of(patterns_, [&](const Pattern& pattern) {
      return (glob.empty() || IsGlob(glob) || MatchesGlob(pattern.source, glob)) &&
             (ns.empty() || MatchesGlob(pattern.ns, ns));
    });
  };
  if (absl::c_all_of(globs, is_allowed)) return absl::OkStatus();
  return absl::PermissionDeniedError(absl::StrCat(
      "access is limited to ", text_, "; narrow the request, or use a token with a wider scope"));
}

}  // namespace rollcall
