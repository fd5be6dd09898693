#include "clients/cli/flags/reference_page.h"

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

namespace rollcall::cli {
namespace {

// A table of flags, under its heading in --help.
struct Group {
  std::string heading;
  std::string rows;
  std::string first_command;  // The first that has exactly these rows.
};

std::string Row(const Option& option) {
  const std::string usage = absl::StrCat(absl::StrJoin(option.Names(), ", "),
                                         option.placeholder.empty() ? "" : " ", option.placeholder);
  return absl::StrCat("| `", absl::StrReplaceAll(usage, {{"|", "\\|"}}), "` | ",
                      absl::StrReplaceAll(option.help, {{"<", "\\<"}, {"_", "\\_"}}),
                      option.required ? "; required" : "", " |\n");
}

std::vector<Group> GroupsOf(const Command& command, const std::string& path) {
  std::vector<Group> groups;
  for (const Option& option : command.options) {
    auto group =
        absl::c_find_if(groups, [&](const Group& g) { return g.heading == option.heading; });
    if (group == groups.end()) group = groups.insert(group, {option.heading, "", path});
    group->rows += Row(option);
  }
  return groups;
}

// A group that an earlier command has printed becomes a link to that command.
void Describe(const Command& command, const std::string& path, std::vector<Group>& printed,
              std::string& page) {
  if (command.run != nullptr) {
    absl::StrAppend(&page, "\n## ", path, "\n\n", command.summary, ".\n\n```\n");
    const std::string examples = command.examples.substr(0, command.examples.find("\n\n"));
    for (const absl::string_view line : absl::StrSplit(examples, '\n'))
      absl::StrAppend(&page, absl::StripAsciiWhitespace(line), "\n");
    page += "```\n";
    std::string links;
    for (const Group& group : GroupsOf(command, path)) {
      const auto same =
          absl::c_find_if(printed, [&](const Group& g) { return g.rows == group.rows; });
      if (same == printed.end()) {
        absl::StrAppend(&page, "\n| ", group.heading, " | |\n|---|---|\n", group.rows);
        printed.push_back(group);
      } else {
        absl::StrAppend(&links, "- ", group.heading.substr(0, group.heading.find(" (")),
                        ": as for [`", same->first_command, "`](#",
                        absl::StrReplaceAll(same->first_command, {{" ", "-"}}), ")\n");
      }
    }
    if (!links.empty()) absl::StrAppend(&page, "\n", links);
  }
  for (const Command& subcommand : command.subcommands)
    Describe(subcommand, path + " " + subcommand.name, printed, page);
}

}  // namespace

std::string ReferencePage(const Command& program) {
  std::string page =
      "<!-- Written by ./dev generate, from the declarations in clients/cli. -->\n"
      "# Commands and flags\n\n"
      "[The command line](command-line.md) explains targets, settings, output and exit codes.\n";
  std::vector<Group> printed;
  Describe(program, program.name, printed, page);
  return page;
}

}  // namespace rollcall::cli
