#include "clients/cli/output/console.h"

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "clients/cli/exit_codes.h"
#include "services/common/files.h"
#include "services/common/text.h"

namespace rollcall::cli {
namespace {

absl::string_view ColourOf(v1::State state) {
  switch (state) {
    case v1::READY:
      return "32";
    case v1::PROGRESSING:
      return "36";
    case v1::HELD:
      return "33";
    case v1::STALLED:
      return "31";
    default:
      return "35";
  }
}

bool ContinuesCharacter(char c) { return (static_cast<unsigned char>(c) & 0xC0U) == 0x80; }

size_t OutputWidth() {
  size_t columns = 0;
  if (absl::SimpleAtoi(Environment("COLUMNS"), &columns)) return columns;
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

}  // namespace

// "##[" gets a JSON escape, so that JSON output keeps its meaning.
std::string EscapeCiCommands(absl::string_view text) {
  const std::string escaped =
      absl::StrReplaceAll(text, {{"##[", "#\\u0023["}, {"##vso[", "#\\u0023vso["}});
  if (!absl::StrContains(escaped, "::")) return escaped;
  std::vector<std::string> lines = absl::StrSplit(escaped, '\n');
  for (std::string& line : lines) {
    // GitHub also skips Unicode spaces, so skip everything that is not visible ASCII.
    const auto first = absl::c_find_if(line, absl::ascii_isgraph);
    if (std::string_view(first, line.end()).starts_with("::"))
      line.replace(first, first + 1, "\\x3a");
  }
  return absl::StrJoin(lines, "\n");
}

void Print(absl::string_view text) {
  const std::string escaped = EscapeCiCommands(text);
  text = escaped;
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0)
    return;
  if (errno == EPIPE) std::_Exit(128 + SIGPIPE);
  const absl::Status error = WriteError("the output", errno);
  PrintNotice(error.message());
  std::_Exit(ExitCodeOf(error));
}

void PrintNotice(absl::string_view message) {
  std::fprintf(stderr, "rollcall: %s\n", EscapeCiCommands(Printable(message)).c_str());
}

Style Style::OfStandardOutput() {
  const bool terminal = isatty(STDOUT_FILENO) == 1 && Environment("TERM") != "dumb";
  return {.terminal = terminal,
          .colour = terminal && Environment("NO_COLOR").empty(),
          .zone = absl::LocalTimeZone(),
          .width = OutputWidth()};
}

std::string Style::State(v1::State state, size_t width) const {
  const std::string name = v1::State_IsValid(state) ? v1::State_Name(state) : "UNKNOWN";
  const std::string padding(std::max(width, name.size()) - name.size(), ' ');
  return colour ? absl::StrCat("\x1b[1;", ColourOf(state), "m", name, "\x1b[0m", padding)
                : name + padding;
}

std::string Style::Dim(absl::string_view text) const {
  return colour ? absl::StrCat("\x1b[2m", text, "\x1b[0m") : std::string(text);
}

std::string Style::Red(absl::string_view text) const {
  return colour ? absl::StrCat("\x1b[31m", text, "\x1b[0m") : std::string(text);
}

std::string Style::TimeOfDay(absl::Time time) const {
  return absl::FormatTime("%H:%M:%S", time, zone);
}

std::string Style::DateAndTime(absl::Time time) const {
  return absl::FormatTime("%Y-%m-%d %H:%M:%S", time, zone);
}

std::string Truncate(absl::string_view text, size_t width) {
  if (DisplayWidth(text) <= width) return std::string(text);
  std::string kept;
  size_t column = 0;
  bool in_escape = false;
  for (const char c : text) {
    in_escape |= c == '\x1b';
    if (!in_escape && !ContinuesCharacter(c)) ++column;
    if (in_escape || column < width) kept += c;
    in_escape &= c != 'm';
  }
  return kept + "…";
}

size_t DisplayWidth(absl::string_view text) {
  size_t width = 0;
  bool in_escape = false;
  for (const char c : text) {
    in_escape |= c == '\x1b';
    if (!in_escape && !ContinuesCharacter(c)) ++width;
    in_escape &= c != 'm';
  }
  return width;
}

}  // namespace rollcall::cli
