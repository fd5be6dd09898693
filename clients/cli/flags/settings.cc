#include "clients/cli/flags/settings.h"

#include <map>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "services/common/files.h"
#include "services/common/settings_file.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"

namespace rollcall::cli {
namespace {

using Values = std::vector<std::string>;

std::string KeyOf(const Option& option) { return option.LongName().substr(2); }

std::string VariableOf(const Option& option) {
  return "ROLLCALL_" + absl::AsciiStrToUpper(absl::StrReplaceAll(KeyOf(option), {{"-", "_"}}));
}

Values SplitAtCommas(const Values& values) {
  Values parts;
  for (const std::string& value : values) {
    for (const absl::string_view part : absl::StrSplit(value, ',', absl::SkipWhitespace()))
      parts.emplace_back(absl::StripAsciiWhitespace(part));
  }
  return parts;
}

struct Assign {
  const Values& values;

  absl::Status operator()(Values* field) const {
    *field = values;
    return absl::OkStatus();
  }
  absl::Status operator()(std::string* field) const {
    *field = values[0];
    return absl::OkStatus();
  }
  absl::Status operator()(bool* field) const {
    return absl::SimpleAtob(values[0], field) ? absl::OkStatus()
                                              : InvalidArgument("it takes true or false");
  }
  absl::Status operator()(double* field) const {
    return absl::SimpleAtod(values[0], field) ? absl::OkStatus()
                                              : InvalidArgument("it takes a number");
  }
  template <typename Integer>
  absl::Status operator()(Integer* field) const {
    if (absl::SimpleAtoi(values[0], field) && *field > 0) return absl::OkStatus();
    return InvalidArgument("it takes a positive integer");
  }
};

absl::Status Set(const Option& option, const Values& values) {
  if (values.size() > 1 && !option.IsList())
    return InvalidArgument("it takes one value, not a list");
  return std::visit(Assign{option.splits_at_commas ? SplitAtCommas(values) : values}, option.field);
}

// Returns the values in the config file, by key. Keys without a value are omitted.
absl::StatusOr<std::map<std::string, Values>> ReadConfig(const std::string& path,
                                                         const Command& command) {
  std::vector<std::string> keys;
  for (const Option& option : command.options) {
    if (option.LongName() != "--config") keys.push_back(KeyOf(option));
  }
  JsonParser parser;
  ASSIGN_OR_RETURN(const Json document, ReadYamlFile(path, parser));
  if (document.exists() && !document.IsObject())
    return InvalidArgument("it must have a flag on each line, as in 'http: 127.0.0.1:7656'");
  RETURN_IF_ERROR(CheckKeys(document, keys));
  std::map<std::string, Values> config;
  for (const auto& [key, value] : document.Fields()) {
    if (!config.emplace(key, AsStringList(value)).second)
      return InvalidArgument(key, " appears twice; remove one");
    if (!parser.TakeMismatch().empty())
      return InvalidArgument(key, " takes a value or a list of values");
  }
  std::erase_if(config, [](const auto& entry) { return entry.second.empty(); });
  return config;
}

}  // namespace

absl::Status ApplySettings(const Command& command, const std::set<std::string>& given) {
  std::vector<const Option*> unset;
  for (const Option& option : command.options) {
    if (!option.is_setting || given.contains(option.LongName())) continue;
    const std::string variable = VariableOf(option);
    // A Secret that was made with `echo` ends in a newline.
    const Values values = {std::string(absl::StripAsciiWhitespace(Environment(variable.c_str())))};
    if (values[0].empty()) {
      unset.push_back(&option);
    } else {
      RETURN_IF_ERROR(
          Annotate(variable, Set(option, option.IsList() ? SplitAtCommas(values) : values)));
    }
  }

  const std::string& path = command.config_file;
  absl::StatusOr<std::map<std::string, Values>> config = std::map<std::string, Values>();
  if (!path.empty()) config = ReadConfig(path, command);
  RETURN_IF_ERROR(Annotate(path, config.status()));
  for (const Option* option : unset) {
    const auto found = config->find(KeyOf(*option));
    if (found == config->end()) {
      if (!option->required) continue;
      return InvalidArgument(option->LongName(), " is required; give it, or set ",
                             VariableOf(*option));
    }
    for (std::string& value : found->second) {
      if (option->TakesFile() && value != "-" && !absl::StrContains(value, "://"))
        value = ResolveRelativeTo(path, value);
    }
    RETURN_IF_ERROR(Annotate(path + ": " + found->first, Set(*option, found->second)));
  }
  return absl::OkStatus();
}

}  // namespace rollcall::cli
