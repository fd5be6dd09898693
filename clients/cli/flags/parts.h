#pragma once

#include "clients/cli/flags/grammar.h"

namespace rollcall::cli {

// What the grammar is built from.

// Adds flags to one command, under one heading of its help.
class Section {
 public:
  Section(Command& command, std::string heading)
      : command_(command), heading_(std::move(heading)) {}

  Option& Add(const char* names, Option::Field field, const char* placeholder, const char* help);
  Option& Switch(const char* names, bool* field, const char* help) {
    return Add(names, field, "", help);
  }

 private:
  Command& command_;
  std::string heading_;
};

Command& AddCommand(Command& parent, Flags& flags, const char* name, Flags::Command run,
                    const char* summary, const std::string& examples);
Option& AddOperand(Command& command, const char* names, Option::Field field, const char* help);

// Flags that several commands take.
void AddCluster(Section& data, Flags& flags);
void AddPoolLabel(Section& data, Flags& flags);
void AddGke(Command& command, Flags& flags);
void AddConnection(Command& command, Flags& flags);
void AddOutput(Command& command, Flags& flags);

// The commands, by family.
void AddQuestions(Command& program, Flags& flags);
void AddQuestionsOfThePast(Command& program, Flags& flags);
void AddDaemons(Command& program, Flags& flags);
void AddAdministration(Command& program, Flags& flags);

}  // namespace rollcall::cli
