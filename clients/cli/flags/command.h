#pragma once

// The command line as data. Parsing, help, settings, completion, the man page and the reference
// page all read it, so each flag is declared once.

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include <absl/status/statusor.h>

namespace rollcall::cli {

struct Option {
  using Field = std::variant<bool*, int*, int64_t*, size_t*, double*, std::string*,
                             std::vector<std::string>*>;

  std::string names;  // "-n,--namespace". A name without a dash makes it an operand.
  Field field;        // Where its value goes, in the command's options struct.
  std::string placeholder;
  std::string help;
  std::string heading;
  bool required = false;
  bool positive = false;
  bool splits_at_commas = false;
  bool is_setting = false;  // The environment or a config file may also give it.
  // Settings that are ignored when this flag is on the command line.
  std::vector<std::string> overrides;

  std::vector<std::string> Names() const;
  // The first name with two dashes; empty if there is none.
  std::string LongName() const;
  bool IsOperand() const { return !names.starts_with('-'); }
  bool IsSwitch() const { return std::holds_alternative<bool*>(field); }
  bool IsList() const { return std::holds_alternative<std::vector<std::string>*>(field); }
  bool TakesFile() const { return placeholder.starts_with("FILE"); }
};

struct Command {
  std::string name;
  std::string summary;
  std::string examples;
  // Returns the exit code. Null if the command only groups others.
  std::function<absl::StatusOr<int>()> run;
  std::list<Option> options;
  std::list<Command> subcommands;
  // Run after parsing, before `run`.
  std::vector<std::function<absl::Status()>> checks;

  bool is_daemon = false;  // It logs without --verbose.
  bool verbose = false;
  std::string config_file;
};

// Adds flags to one command, under one heading of its help.
class Section {
 public:
  explicit Section(Command& command, std::string heading = "Options")
      : command_(command), heading_(std::move(heading)) {}

  Option& Add(std::string names, Option::Field field, std::string placeholder, std::string help);
  Option& Switch(std::string names, bool* field, std::string help) {
    return Add(std::move(names), field, "", std::move(help));
  }
  Option& Operand(std::string names, Option::Field field, std::string help) {
    return Add(std::move(names), field, "", std::move(help));
  }

 private:
  Command& command_;
  std::string heading_;
};

// A command that was just added, and the options struct that its flags are to fill in.
template <typename Options>
struct AddedCommand {
  Command& command;
  Options& options;
};

// Adds a command that owns an `Options`, and passes it to `run` once the flags are parsed.
template <typename Options>
AddedCommand<Options> AddCommand(Command& parent, std::string name,
                                 absl::StatusOr<int> (*run)(const Options&), std::string summary,
                                 std::string examples) {
  const auto options = std::make_shared<Options>();
  Command& command = parent.subcommands.emplace_back(
      Command{std::move(name), std::move(summary), std::move(examples),
              [run, options] { return run(*options); }});
  Section(command).Switch("-v,--verbose", &command.verbose, "Log more to standard error");
  return {command, *options};
}

// Makes `command` a daemon. Each flag added so far may also come from the environment or --config.
void MakeDaemon(Command& command);

}  // namespace rollcall::cli
