#include "clients/cli/flags/completion.h"

#include <map>

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "services/providers/builtin.h"
#include "services/providers/common/providers.h"

namespace rollcall::cli {
namespace {

using Candidates = std::map<std::string, std::string>;  // Word to description.

Candidates ValuesOf(const Option& option) {
  if (option.placeholder == "FORMAT") return {{"json", ""}, {"text", ""}};
  if (option.placeholder == "GOAL") return {{"deleted", ""}, {"ready", ""}, {"rolled-out", ""}};
  Candidates values;
  if (option.placeholder == "CODE") {
    for (const Code* code : BuiltinProviders().codes()) values.emplace(code->name, "");
  }
  if (option.names == "TARGET" || option.placeholder == "KIND/NAME") {
    for (const Providers::Entry& kind : BuiltinProviders().kinds()) {
      if (kind.info.is_target) values.emplace(absl::AsciiStrToLower(kind.info.name) + "/", "");
    }
  }
  return values;
}

std::string FormatCompletions(const Candidates& candidates, const std::string& typed,
                              bool or_files = false) {
  std::string text;
  bool no_space = false;
  for (const auto& [word, description] : candidates) {
    if (!word.starts_with(typed)) continue;
    absl::StrAppend(&text, word, description.empty() ? "" : "\t", description, "\n");
    no_space |= word.ends_with('/');
  }
  return text + (or_files ? ":0\n" : (no_space ? ":6\n" : ":4\n"));
}

}  // namespace

std::string Complete(const Command& program, std::vector<std::string> words) {
  if (words.empty()) words.emplace_back();
  const std::string typed = std::move(words.back());
  words.pop_back();

  const Command* command = &program;
  const Option* pending_option = nullptr;  // The flag whose value comes next.
  for (const std::string& word : words) {
    if (word == "=" || std::exchange(pending_option, nullptr) != nullptr)
      continue;  // bash splits at "=".
    for (const Option& option : command->options) {
      if (!option.IsSwitch() && absl::c_linear_search(option.Names(), word))
        pending_option = &option;
    }
    const auto next =
        absl::c_find_if(command->subcommands, [&word](const Command& c) { return c.name == word; });
    if (next != command->subcommands.end()) command = &*next;
  }
  if (pending_option != nullptr)
    return FormatCompletions(ValuesOf(*pending_option), typed, pending_option->TakesFile());

  Candidates candidates;
  if (typed.starts_with('-')) {
    candidates.emplace("--help", "Print help");
    for (const Option& option : command->options) {
      for (const std::string& name : option.Names()) {
        if (name.starts_with("--")) candidates.emplace(name, option.help);
      }
    }
    return FormatCompletions(candidates, typed);
  }
  for (const Command& subcommand : command->subcommands)
    candidates.emplace(subcommand.name, subcommand.summary);
  bool or_files = false;
  for (const Option& option : command->options) {
    if (!option.IsOperand()) continue;
    candidates.merge(ValuesOf(option));
    or_files |= option.names.starts_with("FILE") || option.names == "FROM";
  }
  return FormatCompletions(candidates, typed, or_files);
}

}  // namespace rollcall::cli
