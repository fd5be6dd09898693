#include <algorithm>

#include <CLI/CLI.hpp>
#include <absl/strings/match.h>

#include "clients/cli/commands/commands.h"
#include "clients/cli/flags/completion.h"
#include "clients/cli/flags/man_page.h"
#include "clients/cli/flags/settings.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"

namespace rollcall::cli {
namespace {

void Declare(const Option& option, CLI::App& app) {
  if (option.IsSwitch()) {
    app.add_flag(option.names, *std::get<bool*>(option.field), option.help)->group(option.heading);
    return;
  }
  // A setting may be missing from the command line, and is looked for afterwards.
  const bool required_later = option.required && option.is_setting;
  const std::string help = option.help + (required_later ? "; required" : "");
  CLI::Option* declared = std::visit(
      [&](auto* field) { return app.add_option(option.names, *field, help); }, option.field);
  declared->type_name(option.placeholder)
      ->group(option.heading)
      ->required(option.required && !required_later);
  // One value each time, so that a target may follow.
  if (option.IsList() && !option.IsOperand()) declared->allow_extra_args(false);
  if (option.splits_at_commas) declared->delimiter(',');
  // As from a variable that is not set. Taken for absent, --version would pass the old state.
  if (!option.is_setting) {
    declared->check([](const std::string& value) -> std::string {
      return value.empty() ? "it is empty; give it a value, or leave it out" : "";
    });
  }
  if (option.positive) declared->check(CLI::Range(1, 1'000'000'000).description(""));
}

void Declare(const Command& command, CLI::App& app) {
  if (!command.examples.empty()) app.footer("Examples:\n" + command.examples);
  for (const Option& option : command.options) Declare(option, app);
  for (const Command& subcommand : command.subcommands) {
    CLI::App& declared = *app.add_subcommand(subcommand.name, subcommand.summary);
    if (subcommand.run == nullptr) declared.require_subcommand(1);
    declared.footer("");
    Declare(subcommand, declared);
  }
}

// The innermost command that was named, and its parser.
std::pair<const Command*, const CLI::App*> Chosen(const Command& command, const CLI::App& app) {
  for (const Command& subcommand : command.subcommands) {
    if (app.got_subcommand(subcommand.name))
      return Chosen(subcommand, *app.get_subcommand(subcommand.name));
  }
  return {&command, &app};
}

absl::Status Unexpected(const std::string& word, const Command& command, const CLI::App& app) {
  std::string path = app.get_name();
  for (const CLI::App* parent = app.get_parent(); parent != nullptr; parent = parent->get_parent())
    path = parent->get_name() + " " + path;
  const std::string see = "see '" + path + " --help'";
  if (absl::StrContains(word, "://"))
    return InvalidArgument("there is a URL where none belongs; ", see);
  if (absl::StartsWith(word, "--token=") || word == "--token" ||
      absl::StartsWith(word, "rollcall_"))
    return InvalidArgument(
        "a token is never given on the command line; set ROLLCALL_TOKEN, or give --token-file");

  std::vector<std::string> known = {"--help"};
  for (const Command& subcommand : command.subcommands) known.push_back(subcommand.name);
  for (const Option& option : command.options) {
    for (const std::string& name : option.Names()) {
      if (name.starts_with("--")) known.push_back(name);
    }
  }
  const std::vector<std::string> near = NearNames(word.substr(0, word.find('=')), known);
  const char* what = app.get_parent() == nullptr ? "unknown command" : "unexpected argument";
  return InvalidArgument(word.starts_with('-') ? "unknown flag" : what, " '", word, "'; ",
                         near.empty() ? see : "did you mean " + near[0] + "?");
}

}  // namespace

absl::StatusOr<Flags> ParseFlags(std::vector<std::string> arguments, const std::string& program) {
  Flags flags;
  const Command grammar = GrammarOf(flags);
  // For shells and for the build, not for people.
  if (!arguments.empty() && arguments[0] == "__complete")
    return Flags{.help = Complete(grammar, {arguments.begin() + 1, arguments.end()})};
  if (!arguments.empty() && arguments[0] == "__man") return Flags{.help = ManPage(grammar)};

  CLI::App app(grammar.summary, program);
  app.get_formatter()->column_width(34);
  app.set_version_flag("--version", "rollcall " ROLLCALL_VERSION);
  app.require_subcommand(0, 1);
  app.allow_extras();
  Declare(grammar, app);

  std::reverse(arguments.begin(), arguments.end());
  try {
    app.parse(arguments);
  } catch (const CLI::CallForVersion& version) {
    return Flags{.help = absl::StrCat(version.what(), "\n")};
  } catch (const CLI::CallForHelp&) {
    return Flags{.help = app.help()};
  } catch (const CLI::ParseError& error) {
    // It may quote a URL that has a password in it.
    return InvalidArgument(
        absl::StrContains(error.what(), "://") ? "a URL is misplaced" : error.what(),
        "; see --help");
  }
  const auto [command, parsed] = Chosen(grammar, app);
  if (app.remaining_size(/*recurse=*/true) > 0)
    return Unexpected(app.remaining(/*recurse=*/true).at(0), *command, *parsed);
  flags.command = command->run;
  if (flags.command == nullptr)
    return InvalidArgument("a command is needed, such as wait or status; see '", program,
                           " --help'");

  std::set<std::string> given;
  for (const CLI::Option* option : parsed->get_options()) {
    if (option->count() > 0) given.insert(option->get_name());
  }
  if (flags.plaintext)
    given.insert({"--tls", "--tls-ca", "--tls-cert", "--tls-key", "--tls-server-name"});
  if (given.contains("--namespace")) given.insert("--all-namespaces");
  RETURN_IF_ERROR(ApplySettings(*command, given, flags));
  if (flags.tls && flags.plaintext) return InvalidArgument("--plaintext excludes --tls; drop one");
  if (flags.output != "text" && !flags.json())
    return InvalidArgument("-o takes text or json, not '", flags.output, "'");
  // A target has a kind, so this is the rest of a time that was not quoted.
  if (!flags.at.empty() || !flags.since.empty() || !flags.until.empty())
    std::erase(flags.targets, "ago");
  flags.is_daemon = flags.command == RunServe || flags.command == RunCollect;
  return flags;
}

}  // namespace rollcall::cli
