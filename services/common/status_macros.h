#pragma once

#include <utility>

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/strings/str_cat.h>

#define RETURN_IF_ERROR(expression)                             \
  do {                                                          \
    if (absl::Status failure_ = (expression); !failure_.ok()) { \
      return failure_;                                          \
    }                                                           \
  } while (false)

#define ASSIGN_OR_RETURN(declaration, expression) \
  ROLLCALL_ASSIGN_OR_RETURN(ROLLCALL_PASTE(result_, __LINE__), declaration, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot be put in parentheses.
#define ROLLCALL_ASSIGN_OR_RETURN(result, declaration, expression) \
  auto result = (expression);                                      \
  if (!result.ok()) return std::move(result).status();             \
  declaration = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define ROLLCALL_PASTE(a, b) ROLLCALL_PASTE_EXPANDED(a, b)
#define ROLLCALL_PASTE_EXPANDED(a, b) a##b

namespace rollcall {

// The error for bad usage or input.
template <typename... Parts>
absl::Status InvalidArgument(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// `status` with "context: " before its message.
inline absl::Status Annotate(absl::string_view context, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(context, ": ", status.message())};
}

}  // namespace rollcall
