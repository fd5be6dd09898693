#include "clients/cli/flags/command.h"

#include <absl/strings/str_split.h>

namespace rollcall::cli {

std::vector<std::string> Option::Names() const { return absl::StrSplit(names, ','); }

std::string Option::LongName() const {
  for (const std::string& name : Names()) {
    if (name.starts_with("--")) return name;
  }
  return "";
}

Option& Section::Add(std::string names, Option::Field field, std::string placeholder,
                     std::string help) {
  return command_.options.emplace_back(
      Option{std::move(names), field, std::move(placeholder), std::move(help), heading_});
}

void MakeDaemon(Command& command) {
  command.is_daemon = true;
  Section(command).Add("--config", &command.config_file, "FILE",
                       "Read these flags from a YAML file; ROLLCALL_<FLAG> also sets each");
  for (Option& option : command.options) option.is_setting = true;
}

}  // namespace rollcall::cli
