#include "clients/cli/flags/man_page.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "clients/cli/exit_codes.h"

namespace rollcall::cli {
namespace {

std::string EscapeRoff(absl::string_view text) {
  return absl::StrReplaceAll(text, {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}});
}

void AppendCommand(const Command& command, const std::string& path, std::string& page) {
  if (command.run != nullptr) {
    absl::StrAppend(&page, ".SS ", path, "\n", EscapeRoff(command.summary), ".\n");
    for (const Option& option : command.options) {
      if (option.help.empty()) continue;
      absl::StrAppend(
          &page, ".TP\n\\fB", EscapeRoff(absl::StrJoin(option.Names(), ", ")), "\\fR",
          option.placeholder.empty() ? "" : " \\fI" + EscapeRoff(option.placeholder) + "\\fR",
          "\n\\&", EscapeRoff(option.help), option.required ? "; required" : "", ".\n");
    }
    const std::string examples = command.examples.substr(0, command.examples.find("\n\n"));
    absl::StrAppend(&page, ".PP\n.nf\n", EscapeRoff(examples), "\n.fi\n");
  }
  for (const Command& subcommand : command.subcommands)
    AppendCommand(subcommand, path + " " + subcommand.name, page);
}

}  // namespace

std::string ManPage(const Command& program) {
  std::string page = absl::StrCat(
      ".TH ROLLCALL 1 \"\" \"rollcall " ROLLCALL_VERSION
      "\"\n"
      ".SH NAME\nrollcall \\- wait until a Kubernetes node rollout is really finished\n"
      ".SH SYNOPSIS\n.B rollcall\n.I COMMAND\n.RI [ FLAG ...]\n.RI [ TARGET ...]\n"
      ".SH DESCRIPTION\n",
      EscapeRoff(program.summary),
      "\nIt reads from a cluster, from files, or from a service that collectors report to.\n"
      "It can also be run as\n.BR \"kubectl rollcall\" .\n"
      ".SH COMMANDS\n");
  AppendCommand(program, program.name, page);
  absl::StrAppend(&page, ".SH EXIT STATUS\n", EscapeRoff(kExitCodes),
                  "\n.SH SEE ALSO\nThe manual, in\n.I share/doc/rollcall\nof the installation.\n");
  return page;
}

}  // namespace rollcall::cli
