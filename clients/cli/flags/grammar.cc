#include "clients/cli/flags/grammar.h"

#include <absl/strings/str_split.h>

#include "clients/cli/commands/commands.h"
#include "clients/cli/flags/parts.h"

namespace rollcall::cli {

std::vector<std::string> Option::Names() const { return absl::StrSplit(names, ','); }

std::string Option::LongName() const {
  for (const std::string& name : Names()) {
    if (name.starts_with("--")) return name;
  }
  return "";
}

Command GrammarOf(Flags& flags) {
  Command program{
      .name = "rollcall",
      .summary =
          "Tells a pipeline when a node rollout is really finished, and a person why it is not.",
      .examples = "  rollcall wait machinedeployment/workers -n prod\n  rollcall wait --help"};
  AddQuestions(program, flags);
  AddQuestionsOfThePast(program, flags);
  AddDaemons(program, flags);
  AddAdministration(program, flags);
  AddOutput(AddCommand(program, flags, "version", RunVersion, "Print this program's version",
                       "  rollcall version"),
            flags);
  return program;
}

}  // namespace rollcall::cli
