#include "services/common/settings_file.h"

#include <filesystem>

#include <absl/algorithm/container.h>
#include <absl/strings/str_join.h>

#include "services/common/files.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/yaml.h"

namespace rollcall {

absl::StatusOr<Json> ReadYamlFile(const std::string& path, JsonParser& parser) {
  ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path));
  ASSIGN_OR_RETURN(const std::vector<YamlDocument> documents, YamlToJson(text));
  if (documents.size() > 1)
    return InvalidArgument("line ", documents[1].line,
                           ": the file has a second YAML document; merge it into the first");
  return documents.empty() ? Json() : parser.Parse(documents[0].json);
}

absl::Status CheckKeys(const Json& object, const std::vector<std::string>& known) {
  for (const auto& [key, value] : object.Fields()) {
    if (absl::c_linear_search(known, key)) continue;
    const std::vector<std::string> similar = SimilarNames(key, known);
    // Without a space after the colon, the key includes the value, which may be a secret.
    const absl::string_view word = key.substr(0, key.find_first_of(":= "));
    if (absl::c_linear_search(known, word))
      return InvalidArgument("unknown key '", word, "'; write a colon and a space after it");
    return InvalidArgument("unknown key '", word, "'; ",
                           similar.empty() ? "the keys are " + absl::StrJoin(known, ", ")
                                           : "did you mean " + similar[0] + "?");
  }
  return absl::OkStatus();
}

std::vector<std::string> AsStringList(const Json& value) {
  std::vector<std::string> texts;
  for (const Json& item : value.IsArray() ? value.Items() : std::vector<Json>{value}) {
    if (std::string text = item.String(); !text.empty()) texts.push_back(std::move(text));
  }
  return texts;
}

std::string ResolveRelativeTo(const std::string& file, const std::string& path) {
  return std::filesystem::path(file).parent_path() / path;
}

}  // namespace rollcall
