#include "clients/cli/commands/commands.h"
#include "clients/cli/flags/parts.h"

namespace rollcall::cli {

void AddAdministration(Command& program, Flags& flags) {
  const auto add = [&flags](Command& group, const char* name, Flags::Command run,
                            const char* summary, const char* examples,
                            const char* operand = nullptr) -> Command& {
    Command& command = AddCommand(group, flags, name, run, summary, examples);
    Option& database = Section(command, "Options")
                           .Add("--db", &flags.database, "FILE|URL",
                                "The service's database (or set ROLLCALL_DB)");
    database.required = database.is_setting = true;
    if (operand != nullptr) AddOperand(command, operand, &flags.operand, "").required = true;
    return command;
  };
  Command& token = program.subcommands.emplace_back(
      Command{"token", "Create, list and revoke access to a service"});
  Section grant(
      add(token, "create", RunTokenCreate, "Print a new token, or admit a client certificate",
          "  rollcall token create eu --db rollcall.db --role collector --source prod-eu\n"
          "  rollcall token create ci --db rollcall.db --role reader --scope 'prod-*/shop'",
          "NAME"),
      "Options");
  grant.Add("--role", &flags.role, "ROLE", "reader or collector").required = true;
  grant
      .Add("--scope,--source", &flags.scopes, "SCOPE",
           "A reader's SOURCE_GLOB[/NAMESPACE_GLOB], or a collector's source")
      .splits_at_commas = true;
  grant.Add("--certificate", &flags.certificate_name, "NAME",
            "Admit certificates with this name, and make no token");
  AddOutput(add(token, "list", RunTokenList, "List who has access",
                "  rollcall token list --db rollcall.db"),
            flags);
  add(token, "revoke", RunTokenRevoke, "Take access away, and end its open calls",
      "  rollcall token revoke ci --db rollcall.db", "NAME");

  Command& db = program.subcommands.emplace_back(
      Command{"db", "Back up, check, restore and move a service's database"});
  add(db, "backup", RunBackup, "Copy it to a new file, also while serving",
      "  rollcall db backup monday.db --db rollcall.db", "FILE");
  add(db, "check", RunCheck, "Read all of it for damage, also while serving",
      "  rollcall db check --db rollcall.db");
  add(db, "restore", RunRestore, "Replace it with a backup, while the service is stopped",
      "  rollcall db restore monday.db --db rollcall.db", "FILE");
  Command& copy = AddCommand(
      db, flags, "copy", RunCopy, "Move it from SQLite to PostgreSQL, while the service is stopped",
      "  rollcall db copy rollcall.db postgresql://rollcall@db.example.com/rollcall");
  AddOperand(copy, "FROM", &flags.operand, "The SQLite file").required = true;
  AddOperand(copy, "TO", &flags.database, "An empty PostgreSQL database").required = true;
}

}  // namespace rollcall::cli
