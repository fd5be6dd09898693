#include "services/collector/files/directory.h"

#include <array>
#include <filesystem>
#include <set>

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include "services/collector/files/recording.h"
#include "services/common/files.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"

namespace rollcall {
namespace {

namespace fs = std::filesystem;

bool HasDataExtension(const fs::path& path) {
  const std::string name = absl::AsciiStrToLower(path.filename().string());
  const absl::string_view stem = absl::StripSuffix(name, ".gz");
  return absl::c_any_of(std::array{".yaml", ".yml", ".json", ".jsonl"},
                        [stem](const char* extension) { return absl::EndsWith(stem, extension); });
}

// Sorted, so that the result does not depend on the file system. Links to directories are listed,
// and not followed.
absl::StatusOr<std::vector<fs::path>> ListFiles(const std::string& directory) {
  std::vector<fs::path> files;
  try {
    for (const auto& entry : fs::recursive_directory_iterator(directory)) {
      if (entry.is_symlink() || !entry.is_directory()) files.push_back(entry.path());
    }
  } catch (const fs::filesystem_error& error) {
    return InvalidArgument("cannot list ", directory, ": ", error.code().message());
  }
  absl::c_sort(files);
  return files;
}

// The values of `key` anywhere in YAML or JSON text, found without parsing it.
std::set<std::string> ValuesOf(absl::string_view text, absl::string_view key) {
  std::set<std::string> values;
  for (size_t at = text.find(key); at != absl::string_view::npos; at = text.find(key, at + 1)) {
    absl::string_view rest = text.substr(at + key.size(), 300);
    rest.remove_prefix(std::min(rest.find_first_not_of("\"' "), rest.size()));
    if (!absl::ConsumePrefix(&rest, ":")) continue;
    rest.remove_prefix(std::min(rest.find_first_not_of("\"' "), rest.size()));
    values.emplace(rest.substr(0, rest.find_first_of("\"', }\r\n")));
  }
  return values;
}

// Whether the text names a kind that a provider reads, together with its API group.
bool MayHaveKnownKind(absl::string_view text, const std::set<std::string>& kinds,
                      const Providers& providers) {
  return absl::c_any_of(ValuesOf(text, "apiVersion"), [&](absl::string_view api_version) {
    const size_t slash = api_version.find('/');
    const absl::string_view group =
        api_version.substr(0, slash == absl::string_view::npos ? 0 : slash);
    return absl::c_any_of(kinds, [&](const std::string& kind) {
      return providers.ProviderOf({group, absl::StripSuffix(kind, "List")}) != nullptr;
    });
  });
}

// Returns why the file was skipped, or an empty string after adding it to `documents`.
absl::StatusOr<std::string> ReadOrSkip(const fs::path& path, const Providers& providers,
                                       std::vector<Document>& documents) {
  std::error_code ignored;
  if (!HasDataExtension(path) || !fs::is_regular_file(path, ignored)) return "not YAML or JSON";
  const absl::StatusOr<std::string> text = ReadTextFile(path);
  RETURN_IF_ERROR(Annotate("cannot read " + path.string(), text.status()));
  const std::set<std::string> kinds = ValuesOf(*text, "kind");
  const bool is_required = MayHaveKnownKind(*text, kinds, providers);
  // Most of a must-gather ends here, so it is never parsed.
  if (!is_required && !kinds.empty() && absl::StrContains(*text, "apiVersion"))
    return "no kind that Rollcall reads";

  // The rest may be a cloud's reply, or an export.
  absl::StatusOr<std::vector<Document>> found = SplitDocuments(path, *text);
  if (is_required) RETURN_IF_ERROR(found.status());
  if (!is_required && (!found.ok() || !ReadRecording(*found, providers).ok()))
    return "not Kubernetes objects";
  absl::c_move(*found, std::back_inserter(documents));
  return "";
}

absl::Status ReadDirectory(const std::string& directory, const Providers& providers,
                           std::vector<Document>& documents, SkippedFiles& skipped) {
  ASSIGN_OR_RETURN(const std::vector<fs::path> files, ListFiles(directory));
  const size_t first = documents.size();
  size_t bytes = 0;
  for (const fs::path& path : files) {
    const size_t before = documents.size();
    ASSIGN_OR_RETURN(const std::string reason, ReadOrSkip(path, providers, documents));
    if (!reason.empty()) skipped[reason].push_back(path.lexically_relative(directory));
    for (size_t i = before; i < documents.size(); ++i) bytes += documents[i].json.size();
    if (bytes > kMaxFileBytes)
      return InvalidArgument(directory, " has over 1 GiB of objects; give fewer of its folders");
  }
  if (documents.size() > first) return absl::OkStatus();
  return InvalidArgument(directory, " has ", Pluralize(std::ssize(files), "file"),
                         ", and no object that Rollcall reads; unpack any archive first");
}

}  // namespace

absl::StatusOr<std::vector<Document>> ReadInput(const std::vector<std::string>& paths,
                                                const Providers& providers, SkippedFiles& skipped) {
  std::vector<Document> documents;
  for (const std::string& path : paths) {
    if (std::error_code ignored; path != "-" && fs::is_directory(path, ignored)) {
      RETURN_IF_ERROR(ReadDirectory(path, providers, documents, skipped));
      continue;
    }
    ASSIGN_OR_RETURN(std::vector<Document> found, ReadDocuments({path}));
    absl::c_move(found, std::back_inserter(documents));
  }
  return documents;
}

std::vector<std::string> DescribeSkippedFiles(const SkippedFiles& skipped) {
  std::vector<std::string> lines;
  for (const auto& [reason, paths] : skipped) {
    lines.push_back(absl::StrCat("skipped ", Pluralize(std::ssize(paths), "file"), " (", reason,
                                 "): ", JoinNames(paths)));
  }
  return lines;
}

}  // namespace rollcall
