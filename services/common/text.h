#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <absl/strings/string_view.h>

namespace rollcall {

// Escapes control characters (including newlines), direction overrides and invalid UTF-8, so that
// `text` cannot control a terminal or forge a log line.
std::string Printable(absl::string_view text);

// Valid UTF-8 of at most `limit` bytes, ending in "..." if truncated. Protobuf rejects a string
// field that is not valid UTF-8, so pass external text through this first.
std::string Excerpt(absl::string_view text, size_t limit = 1000);

// `word` as one argument of a suggested shell command.
std::string ShellQuote(absl::string_view word);

// "1 machine", "3 machines".
std::string Pluralize(int64_t count, absl::string_view noun);

// "a, b, c and 4 more". `total` may exceed the size of `names`.
std::string JoinNames(const std::vector<std::string>& names, size_t total = 0);

bool IsGlob(absl::string_view pattern);
// An empty pattern matches everything.
bool MatchesGlob(const std::string& pattern, const std::string& name);

// Up to three of `candidates` that `wanted` may be a typo of, closest first.
std::vector<std::string> SimilarNames(absl::string_view wanted,
                                      std::vector<std::string> candidates);

// 64-bit FNV-1a: the same in every process and release, so it may be stored.
uint64_t StableHash(absl::string_view text);

// 32 random hexadecimal digits.
std::string RandomId();

}  // namespace rollcall
