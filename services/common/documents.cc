#include "services/common/documents.h"

#include <algorithm>
#include <array>

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include "services/common/files.h"
#include "services/common/json.h"
#include "services/common/json_text.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/common/yaml.h"

namespace rollcall {
namespace {

// Whether `line` is kubectl's stderr output, which gets into files through "2>&1" or copy and
// paste.
bool IsDiagnostic(absl::string_view line) {
  const bool is_log_line = line.size() > 6 && absl::StrContains("EWI", line[0]) &&
                           std::all_of(&line[1], &line[5], absl::ascii_isdigit) && line[5] == ' ';
  return is_log_line || absl::StartsWithIgnoreCase(line, "Warning:");
}

// Empty unless `line` is an error message. The output that follows one is incomplete.
absl::string_view ProgramThatFailed(absl::string_view line) {
  static constexpr std::pair<absl::string_view, absl::string_view> kErrors[] = {
      {"Error from server", "kubectl"},
      {"error: ", "kubectl"},
      {"Unable to connect to the server", "kubectl"},
      {"The connection to the server", "kubectl"},
      {"An error occurred (", "a cloud's command line"},
      {"ERROR: ", "a cloud's command line"}};
  for (const auto& [start, program] : kErrors) {
    if (absl::StartsWith(line, start)) return program;
  }
  return "";
}

// Keeps the newlines, so that line numbers stay correct.
absl::StatusOr<std::string> WithoutDiagnostics(const std::string& name, absl::string_view text) {
  std::string kept;
  kept.reserve(text.size());
  for (int64_t line = 1; !text.empty(); ++line) {
    absl::ConsumePrefix(&text, "\xEF\xBB\xBF");  // A byte-order mark from a concatenated file.
    const size_t length = std::min(text.find('\n'), text.size() - 1) + 1;
    if (const absl::string_view program = ProgramThatFailed(text); !program.empty())
      return InvalidArgument(name, ":", line, ": this is an error from ", program, ": ",
                             Excerpt(text.substr(0, text.find_first_of("\r\n")), 300));
    absl::StrAppend(&kept, IsDiagnostic(text.substr(0, length)) ? "\n" : text.substr(0, length));
    text.remove_prefix(length);
  }
  return kept;
}

// The length of the object or array that begins `text`; 0 if it does not end. Adds to `values` the
// number of values in its top two levels.
size_t ValueLength(absl::string_view text, size_t& values) {
  size_t depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') {
      i = EndOfString(text, i);
    } else if (text[i] == ',' && depth <= 2) {
      ++values;
    } else if (text[i] == '{' || text[i] == '[') {
      ++depth;
    } else if ((text[i] == '}' || text[i] == ']') && --depth == 0) {
      return i + 1;
    }
  }
  return 0;
}

absl::StatusOr<std::vector<Document>> SplitJson(const std::string& name, absl::string_view text) {
  std::vector<Document> documents;
  int64_t line = 1;
  const auto skip = [&](size_t length) {
    line += std::count(text.begin(), text.begin() + length, '\n');
    text.remove_prefix(length);
  };
  while (true) {
    skip(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    if (text.empty()) return documents;
    const std::string origin = absl::StrCat(name, ":", line);
    if (text[0] != '{' && text[0] != '[')
      return InvalidArgument(origin,
                             ": expected more JSON here; a file cannot mix JSON with other text");
    size_t values = documents.size();
    const size_t length = ValueLength(text, values);
    if (values >= kMaxListLength)
      return InvalidArgument(origin, ": it has over 2,000,000 values; split the file");
    if (length == 0)
      return InvalidArgument(origin,
                             ": the JSON that begins here is cut short; save the file again");
    documents.push_back({name, line, std::string(text.substr(0, length))});
    skip(length);
  }
}

absl::StatusOr<std::vector<Document>> SplitYaml(const std::string& name, const std::string& text) {
  // A lone CR is a line break in YAML, but not to yaml-cpp.
  absl::StatusOr<std::vector<YamlDocument>> converted = YamlToJson(
      absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}}), /*split_appended=*/true);
  RETURN_IF_ERROR(Annotate(name, converted.status()));
  std::vector<Document> documents;
  for (YamlDocument& document : *converted) {
    documents.push_back(
        {name, document.line, std::move(document.json), std::move(document.item_lines)});
  }
  return documents;
}

bool IsTable(absl::string_view text) {
  const absl::string_view header = text.substr(0, text.find('\n'));
  return (absl::StartsWith(header, "NAME") || absl::StartsWith(header, "EVENT") ||
          absl::StartsWith(header, "CURRENT ")) &&
         !absl::StrContains(header, ':');
}

std::string OriginAt(const Document& document, size_t offset) {
  const auto start = document.json.begin();
  return absl::StrCat(document.file, ":", document.line + std::count(start, start + offset, '\n'));
}

}  // namespace

std::string Document::Origin() const { return OriginAt(*this, 0); }

std::string Document::OriginOfItem(size_t index) const {
  if (index < item_lines.size()) return absl::StrCat(file, ":", item_lines[index]);
  const std::vector<size_t> offsets = FindItems(json);
  return OriginAt(*this, index < offsets.size() ? offsets[index] : 0);
}

std::string Document::OriginOfSyntaxError() const {
  const size_t offset = FindSyntaxError(json);
  return OriginAt(*this, offset < json.size() ? offset : 0);
}

absl::StatusOr<std::vector<Document>> SplitDocuments(const std::string& name,
                                                     absl::string_view text) {
  ASSIGN_OR_RETURN(const std::string data, WithoutDiagnostics(name, text));
  const absl::string_view start = absl::StripLeadingAsciiWhitespace(data);

  if (IsTable(start))
    return InvalidArgument(name,
                           ": this is a table; run the command again with -o yaml or -o json");
  if (absl::StrContains(data, '\0'))
    return InvalidArgument(name, ": this is not text; give YAML or JSON, in UTF-8");

  // YAML can begin with a bracket too, but then not with a quoted key.
  const absl::string_view inner =
      start.substr(std::min(start.find_first_not_of("{[ \t\r\n"), start.size()));
  const bool is_json =
      inner.size() < start.size() && (inner.empty() || absl::StrContains("\"]}", inner[0]));
  ASSIGN_OR_RETURN(std::vector<Document> documents,
                   is_json ? SplitJson(name, data) : SplitYaml(name, data));
  if (documents.empty())
    return InvalidArgument(name, ": it is empty; did the command that wrote it fail?");
  return documents;
}

absl::StatusOr<std::vector<Document>> ReadDocuments(const std::vector<std::string>& paths) {
  std::vector<Document> all;
  for (const std::string& path : paths) {
    const std::string name = path == "-" ? "standard input" : path;
    const absl::StatusOr<std::string> text = ReadTextFile(path);
    RETURN_IF_ERROR(Annotate("cannot read " + name, text.status()));
    ASSIGN_OR_RETURN(std::vector<Document> documents, SplitDocuments(name, *text));
    std::move(documents.begin(), documents.end(), std::back_inserter(all));
  }
  return all;
}

void ShiftTimes(Document& document, const std::function<absl::Time(absl::Time)>& shift) {
  const absl::string_view text = document.json;
  std::string shifted;
  size_t copied = 0;
  for (size_t open = text.find('"'); open != absl::string_view::npos;) {
    const size_t close = EndOfString(text, open);
    if (const auto time = ParseRfc3339(text.substr(open + 1, close - open - 1))) {
      absl::StrAppend(&shifted, text.substr(copied, open + 1 - copied),
                      absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", shift(*time), absl::UTCTimeZone()));
      copied = close;
    }
    open = text.find('"', close + 1);
  }
  document.json = absl::StrCat(shifted, text.substr(copied));
}

}  // namespace rollcall
