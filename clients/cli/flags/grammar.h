#pragma once

#include <list>
#include <string>
#include <variant>
#include <vector>

#include "clients/cli/flags.h"

namespace rollcall::cli {

// The command line as data. Parsing, help, settings, completion and the man page all read it, so a
// flag is declared once.

struct Option {
  using Field = std::variant<bool*, int*, int64_t*, size_t*, double*, std::string*,
                             std::vector<std::string>*>;

  std::string names;  // "-n,--namespace". A name without a dash makes it an operand.
  Field field;
  std::string placeholder;
  std::string help;
  std::string heading;
  bool required = false;
  bool positive = false;
  bool splits_at_commas = false;
  bool is_setting = false;  // The environment or a config file may give it.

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
  Flags::Command run = nullptr;  // Null if it only groups others.
  std::list<Option> options;
  std::list<Command> subcommands;
};

// Every command, with options that point into `flags`.
Command GrammarOf(Flags& flags);

}  // namespace rollcall::cli
