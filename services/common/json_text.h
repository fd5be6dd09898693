#pragma once

// Works on JSON as text, for what the parser cannot do.

#include <string>
#include <vector>

#include <absl/strings/string_view.h>

namespace rollcall {

// A value that is nested deeper than this is replaced by kTooDeep. No rule reads so deep.
inline constexpr size_t kMaxNestingDepth = 200;
inline constexpr absl::string_view kTooDeep = "\"(nested too deep)\"";

// The index of the quote that closes the string which opens at `start`.
size_t EndOfString(absl::string_view text, size_t start);

// Rewrites what is valid JSON but beyond the parser: numbers that do not fit in 64 bits become
// strings, and deep values become kTooDeep. An API server accepts both in a custom resource, and
// they must not make the other objects in its list unreadable.
std::string WithinParserLimits(absl::string_view text);

// The offset of the first syntax error, or the size of `text` if none is found.
size_t FindSyntaxError(absl::string_view text);

// The offsets of the objects in a top-level array, or in the array under the top-level key "items".
std::vector<size_t> FindItems(absl::string_view text);

}  // namespace rollcall
