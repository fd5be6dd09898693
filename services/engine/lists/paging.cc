#include "services/engine/lists/paging.h"

#include <algorithm>

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>

#include "services/common/status_macros.h"

namespace rollcall {

absl::StatusOr<int> PageSize(int requested) {
  if (requested < 0) return InvalidArgument("page_size cannot be negative");
  return requested == 0 ? 100 : std::min(requested, 1000);
}

std::string PositionOf(const std::string& source, const v1::Record& record) {
  return absl::StrJoin({source, record.namespace_(), record.kind(), record.name(), record.uid()},
                       " ");
}

std::string EncodeToken(absl::string_view purpose, absl::string_view text) {
  return absl::WebSafeBase64Escape(absl::StrCat(purpose, ":", text));
}

absl::StatusOr<std::string> DecodeToken(absl::string_view purpose, absl::string_view token) {
  if (token.empty()) return "";
  std::string decoded;
  if (!absl::WebSafeBase64Unescape(token, &decoded) ||
      !absl::StartsWith(decoded, absl::StrCat(purpose, ":"))) {
    return InvalidArgument("the token did not come from this method; start again without it");
  }
  return decoded.substr(purpose.size() + 1);
}

}  // namespace rollcall
