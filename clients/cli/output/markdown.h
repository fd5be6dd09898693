#pragma once

#include <string>

#include <absl/strings/string_view.h>

namespace rollcall::cli {

// Untrusted text is formatted as code, since GitHub links URLs and @names everywhere else. Both are
// empty for empty text.
std::string CodeSpan(absl::string_view printable);
std::string CodeBlock(const std::string& lines);

}  // namespace rollcall::cli
