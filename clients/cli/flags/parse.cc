#include "clients/cli/flags/parse.h"

#include <algorithm>

#include <CLI/CLI.hpp>
#include <absl/algorithm/container.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "clients/cli/flags/completion.h"
#include "clients/cli/flags/man_page.h"
#include "clients/cli/flags/reference_page.h"
#include "clients/cli/flags/settings.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"

namespace rollcall::cli {
namespace {

constexpr int64_t kMaxNumber = 1'000'000'000;

// Why `value` does not suit `option`; empty if it does.
std::string ProblemWith(const Option& option, const std::string& value) {
  // An unset shell variable gives an empty value. If that counted as absent, --version "$V" would
  // pass on the old version.
  if (value.empty())
    return option.is_setting ? "" : "it is empty; give it a value, or leave it out";
  int64_t number = 0;
  if (option.positive && (!absl::SimpleAtoi(value, &number) || number < 1 || number > kMaxNumber))
    return absl::StrCat("it takes a whole number from 1 to ", kMaxNumber);
  // CLI11 would clamp a number that does not fit.
  if (std::holds_alternative<int64_t*>(option.field) && !absl::SimpleAtoi(value, &number))
    return "it takes a whole number of up to 18 digits";
  return "";
}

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
  // CheckGivenOnce() reports a repeat, more plainly than CLI11 would.
  if (!option.IsList()) declared->take_last();
  declared->check([&option](const std::string& value) { return ProblemWith(option, value); });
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
  const std::vector<std::string> near = SimilarNames(word.substr(0, word.find('=')), known);
  const char* what = app.get_parent() == nullptr ? "unknown command" : "unexpected argument";
  return InvalidArgument(word.starts_with('-') ? "unknown flag" : what, " '", word, "'; ",
                         near.empty() ? see : "did you mean " + near[0] + "?");
}

// Rewords those of CLI11's errors that are not plain English.
absl::Status Explain(const CLI::ParseError& error) {
  const std::string message = error.what();
  // The message may quote a URL that has a password in it.
  if (absl::StrContains(message, "://")) return InvalidArgument("a URL is misplaced; see --help");
  if (dynamic_cast<const CLI::ArgumentMismatch*>(&error) != nullptr)
    return InvalidArgument(message.substr(0, message.find(':')), " needs a value; see --help");
  if (absl::string_view rest = message; absl::ConsumePrefix(&rest, "Could not convert: ")) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(rest, absl::MaxSplits(" = ", 1));
    return InvalidArgument("'", parts.second, "' is not a valid value for ", parts.first,
                           "; see --help");
  }
  return InvalidArgument(message, "; see --help");
}

const CLI::Option& ParsedOption(const Option& option, const CLI::App& app) {
  return *app.get_option(option.Names().back());
}

absl::Status CheckGivenOnce(const Command& command, const CLI::App& app) {
  for (const Option& option : command.options) {
    if (!option.IsSwitch() && !option.IsList() && ParsedOption(option, app).count() > 1)
      return InvalidArgument(option.Names().back(), " was given more than once; give it one value");
  }
  return absl::OkStatus();
}

// The long names of the flags whose settings do not apply.
std::set<std::string> GivenOrOverridden(const Command& command, const CLI::App& app) {
  std::set<std::string> names;
  for (const Option& option : command.options) {
    if (ParsedOption(option, app).count() == 0) continue;
    names.insert(option.LongName());
    if (!option.IsSwitch() || *std::get<bool*>(option.field))
      names.insert(option.overrides.begin(), option.overrides.end());
  }
  return names;
}

// In "--since 2h ago" without quotes, the last word looks like a target.
void DropAgo(const Command& command, const std::set<std::string>& given) {
  const auto is_given_time = [&given](const Option& option) {
    return option.placeholder == "TIME" && given.contains(option.LongName());
  };
  if (absl::c_none_of(command.options, is_given_time)) return;
  for (const Option& option : command.options) {
    if (option.IsOperand() && option.IsList())
      std::erase(*std::get<std::vector<std::string>*>(option.field), "ago");
  }
}

}  // namespace

absl::StatusOr<Invocation> ParseCommandLine(const Command& program,
                                            std::vector<std::string> arguments,
                                            const std::string& program_name) {
  // These are for shells and for the build, so help does not list them.
  const std::string first = arguments.empty() ? "" : arguments[0];
  if (first == "__complete")
    return Invocation{.text = Complete(program, {arguments.begin() + 1, arguments.end()})};
  if (first == "__man") return Invocation{.text = ManPage(program)};
  if (first == "__reference") return Invocation{.text = ReferencePage(program)};

  CLI::App app(program.summary, program_name);
  app.get_formatter()->column_width(34);
  app.set_version_flag("--version", "rollcall " ROLLCALL_VERSION);
  app.require_subcommand(0, 1);
  app.allow_extras();
  Declare(program, app);
  std::reverse(arguments.begin(), arguments.end());
  try {
    app.parse(arguments);
  } catch (const CLI::CallForVersion& version) {
    return Invocation{.text = absl::StrCat(version.what(), "\n")};
  } catch (const CLI::CallForHelp&) {
    return Invocation{.text = app.help()};
  } catch (const CLI::ParseError& error) {
    return Explain(error);
  }

  const auto [command, parsed] = Chosen(program, app);
  if (app.remaining_size(/*recurse=*/true) > 0)
    return Unexpected(app.remaining(/*recurse=*/true).at(0), *command, *parsed);
  if (command->run == nullptr)
    return InvalidArgument("a command is needed, such as wait or status; see '", program_name,
                           " --help'");
  RETURN_IF_ERROR(CheckGivenOnce(*command, *parsed));
  const std::set<std::string> given = GivenOrOverridden(*command, *parsed);
  RETURN_IF_ERROR(ApplySettings(*command, given));
  DropAgo(*command, given);
  for (const auto& check : command->checks) RETURN_IF_ERROR(check());
  return Invocation{command};
}

}  // namespace rollcall::cli
