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
  access.scopes_.clear();
  access.text_ = absl::StrJoin(scopes, ", ");
  for (const std::string& text : scopes) {
    const size_t slash = text.rfind('/');
    Scope scope{text.substr(0, slash), slash == std::string::npos ? "*" : text.substr(slash + 1)};
    const auto allowed = [](char c) {
      return IsSourceNameCharacter(c) || absl::StrContains("*?[]!", c);
    };
    if (scope.source.empty() || scope.ns.empty() || !absl::c_all_of(text, allowed))
      return InvalidArgument(
          "'", Excerpt(text, 80),
          "' is not a scope; write it like prod-eu, 'prod-*' or 'prod-*/team-a'");
    access.scopes_.push_back(std::move(scope));
  }
  return access;
}

bool AccessScope::AllowsSource(const std::string& source) const {
  return absl::c_any_of(scopes_, [&source](const Scope& s) {
    return s.source == "*" || MatchesGlob(s.source, source);
  });
}

bool AccessScope::Allows(const std::string& source, const std::string& ns) const {
  return absl::c_any_of(scopes_, [&](const Scope& scope) {
    return (scope.source == "*" || MatchesGlob(scope.source, source)) &&
           (scope.ns == "*" || (!ns.empty() && MatchesGlob(scope.ns, ns)));
  });
}

bool AccessScope::AllowsEverything() const {
  return absl::c_any_of(scopes_, [](const Scope& s) { return s.source == "*" && s.ns == "*"; });
}

absl::Status AccessScope::Check(const std::string& source, const std::string& ns) const {
  const bool any_source = source.empty() || IsGlob(source);
  const auto allows = [&](const Scope& scope) {
    return (any_source || MatchesGlob(scope.source, source)) &&
           (ns.empty() || MatchesGlob(scope.ns, ns));
  };
  if (absl::c_any_of(scopes_, allows)) return absl::OkStatus();
  return absl::PermissionDeniedError(absl::StrCat(
      "this reader may see only ", text_, "; ask for that, or use a token with a wider scope"));
}

}  // namespace rollcall
