#include "clients/cli/flags/man_page.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "clients/cli/exit_codes.h"

namespace rollcall::cli {
namespace {

std::string Roff(absl::string_view text) {
  return absl::StrReplaceAll(text, {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}});
}

void Describe(const Command& command, const std::string& path, std::string& page) {
  if (command.run != nullptr) {
    absl::StrAppend(&page, ".SS ", path, "\n", Roff(command.summary), ".\n");
    for (const Option& option : command.options) {
      if (option.help.empty()) continue;
      absl::StrAppend(&page, ".TP\n\\fB", Roff(absl::StrJoin(option.Names(), ", ")), "\\fR",
                      option.placeholder.empty() ? "" : " \\fI" + Roff(option.placeholder) + "\\fR",
                      "\n\\&", Roff(option.help), option.required ? "; required" : "", ".\n");
    }
    const std::string examples = command.examples.substr(0, command.examples.find("\n\n"));
    absl::StrAppend(&page, ".PP\n.nf\n", Roff(examples), "\n.fi\n");
  }
  for (const Command& subcommand : command.subcommands)
    Describe(subcommand, path + " " + subcommand.name, page);
}

}  // namespace

std::string ManPage(const Command& program) {
  std::string page = absl::StrCat(
      ".TH ROLLCALL 1 \"\" \"rollcall " ROLLCALL_VERSION
      "\"\n"
      ".SH NAME\nrollcall \\- wait until a Kubernetes node rollout is really finished\n"
      ".SH SYNOPSIS\n.B rollcall\n.I COMMAND\n.RI [ FLAG ...]\n.RI [ TARGET ...]\n"
      ".SH DESCRIPTION\n",
      Roff(program.summary),
      "\nIt reads a cluster directly, or files, or asks a service to which collectors report.\n"
      "It can also be run as\n.BR \"kubectl rollcall\" .\n"
      ".SH COMMANDS\n");
  Describe(program, program.name, page);
  absl::StrAppend(&page, ".SH EXIT STATUS\n", Roff(kExitCodes),
                  "\n.SH SEE ALSO\nThe manual, in\n.I share/doc/rollcall\nof the installation.\n");
  return page;
}

}  // namespace rollcall::cli
