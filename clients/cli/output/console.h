#pragma once

#include <string>

#include <absl/strings/string_view.h>
#include <absl/time/time.h>

#include "rollcall/v1/verdict.pb.h"
#include "services/common/proto_json.h"

namespace rollcall::cli {

// Defuses what GitHub Actions and Azure Pipelines would run as a command in a log: "##[" anywhere,
// and "::" at the start of a line.
std::string EscapeCiCommands(absl::string_view text);

// Writes to standard output and flushes. Exits the process if the write fails.
void Print(absl::string_view text);
// Writes one line to standard error, with control characters escaped.
void PrintNotice(absl::string_view message);

inline void PrintJson(const google::protobuf::Message& message) { Print(ToJson(message) + "\n"); }

// Formatting options for an output stream.
struct Style {
  bool terminal = false;
  bool colour = false;
  absl::TimeZone zone = absl::UTCTimeZone();
  size_t width = 0;  // In columns; 0 if there is no limit.

  static Style OfStandardOutput();

  // The state's name, padded to `width`.
  std::string State(v1::State state, size_t width = 0) const;
  std::string Dim(absl::string_view text) const;
  std::string Red(absl::string_view text) const;
  std::string TimeOfDay(absl::Time time) const;
  std::string DateAndTime(absl::Time time) const;
};

// The width of `text` in columns, not counting colour codes.
size_t DisplayWidth(absl::string_view text);
// Shortens `text` to `width` columns, ending in an ellipsis. Colour codes are kept.
std::string Truncate(absl::string_view text, size_t width);

}  // namespace rollcall::cli
