#include <map>

#include <absl/algorithm/container.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>

#include "clients/cli/backend.h"
#include "clients/cli/commands/commands.h"
#include "clients/cli/commands/list_helpers.h"
#include "clients/cli/flags/groups.h"
#include "clients/cli/output/console.h"
#include "clients/cli/targets.h"
#include "services/common/files.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/providers/builtin.h"

namespace rollcall::cli {
namespace {

struct SourcesOptions {
  NamespaceFlags namespaces;
  OutputFlags output;
  DataFlags data;
};

struct ChangeOptions {
  std::string source;
  std::string new_name;
  ConnectionFlags service;
};

using Coverage = v1::ScopeCoverage;

std::string Headline(const v1::Source& source, absl::Time now) {
  std::vector<std::string> parts = {source.connected() ? "connected" : "not connected"};
  const auto ago = [now](const google::protobuf::Timestamp& time) {
    return FormatRoundedDuration(now - FromProto(time)) + " ago";
  };
  parts.push_back(
      absl::StrCat(source.fresh() ? "heard " : "silent, last heard ", ago(source.last_heard())));
  // A source is confirmed only when a wait needs that, so a healthy one may never have been.
  if (source.has_last_confirmed()) parts.push_back("confirmed " + ago(source.last_confirmed()));
  if (!source.infrastructure_name().empty()) {
    parts.push_back(
        Printable(absl::StrCat("infrastructure ", source.infrastructure_name(),
                               source.platform().empty() ? "" : " on ", source.platform())));
  }
  if (!source.kubernetes_version().empty())
    parts.push_back("Kubernetes " + Printable(source.kubernetes_version()));
  if (source.clusters() > 0) parts.push_back(Pluralize(source.clusters(), "cluster"));
  // A service of release 0.1.0 sends only the total.
  const bool is_itemized = source.clusters() + source.distinct_pools() > 0;
  parts.push_back(Pluralize(is_itemized ? source.distinct_pools() : source.pools(), "pool"));
  if (source.machines() > 0 || source.nodes() == 0)
    parts.push_back(Pluralize(source.machines(), "machine"));
  if (source.nodes() > 0) parts.push_back(Pluralize(source.nodes(), "Node"));
  if (source.gaps() > 0) parts.push_back(Pluralize(source.gaps(), "gap"));
  if (source.standby_collectors() > 0)
    parts.push_back(Pluralize(source.standby_collectors(), "standby collector"));
  if (source.recorded()) parts.emplace_back("from a file");
  return absl::StrCat(Printable(source.name()), ": ", absl::StrJoin(parts, ", "), "\n");
}

std::string FormatLabels(const v1::Source& source) {
  const std::map<std::string, std::string> sorted(source.labels().begin(), source.labels().end());
  if (sorted.empty()) return "";
  return "  labels: " + Printable(absl::StrJoin(sorted, ", ", absl::PairFormatter("="))) + "\n";
}

std::string FormatWarnings(const v1::Source& source) {
  std::string text;
  if (!source.refusal().empty()) text += "  refused: " + Printable(source.refusal()) + "\n";
  if (const auto& others = source.same_cluster_as(); !others.empty()) {
    absl::StrAppend(&text, "  warning: it watches the same cluster as ",
                    Printable(JoinNames({others.begin(), others.end()})),
                    ", so its pools are counted twice\n");
  }
  return text;
}

std::string FormatLinks(const v1::Source& source) {
  std::string text;
  for (const v1::Link& link : source.links()) {
    const v1::ObjectRef& cluster = link.cluster();
    std::string line =
        absl::StrCat(link.nodes_source(), " has the Nodes of ",
                     ShortName(cluster.kind(), cluster.name()), " of source ", cluster.source());
    if (!link.evidence().empty()) absl::StrAppend(&line, ", by their ", link.evidence());
    if (link.status() == v1::Link::NOT_ALLOWED) {
      line = absl::StrCat("suggested link: ", line, "; to allow it, serve --allow-link ",
                          ShellQuote(link.nodes_source() + "=" + cluster.source()));
    } else if (link.status() == v1::Link::AMBIGUOUS) {
      line = absl::StrCat("ambiguous link: ", line, "; to choose it, serve --link ",
                          ShellQuote(link.nodes_source() + "=" + link.cluster_id()));
    } else if (link.status() != v1::Link::CONTRADICTED) {
      line = "link: " + line;
    } else {
      continue;
    }
    absl::StrAppend(&text, "  ", Printable(line), "\n");
  }
  return text;
}

// Returns the name to list a scope under. Empty for a derived kind, and for an absent kind that is
// watched only together with another API group. If an entire API group is absent, returns the
// group's name.
std::string ScopeLabel(const Coverage& entry, const v1::Coverage& coverage) {
  const v1::Scope& scope = entry.scope();
  const KindInfo kind =
      BuiltinProviders().Describe({scope.group(), scope.kind()}).value_or(KindInfo());
  const bool absent = entry.status() == Coverage::NOT_INSTALLED;
  if (!kind.derived_from.empty() || (absent && !kind.required_group.empty())) return "";
  const auto is_present_sibling = [&scope](const Coverage& other) {
    return other.scope().group() == scope.group() && other.status() != Coverage::NOT_INSTALLED;
  };
  if (absent && !scope.group().empty() && absl::c_none_of(coverage.scopes(), is_present_sibling))
    return scope.group();
  return absl::StrCat(scope.kind(), entry.version().empty() ? "" : " ", entry.version(),
                      scope.namespace_().empty() ? "" : " in ", scope.namespace_(),
                      scope.locations().empty() ? "" : "/", absl::StrJoin(scope.locations(), "+"));
}

std::string FormatCoverage(const v1::Coverage& coverage) {
  static constexpr std::pair<Coverage::Status, absl::string_view> kHeadings[] = {
      {Coverage::WATCHING, "watching"},
      {Coverage::LISTING, "listing"},
      {Coverage::NOT_INSTALLED, "not installed"},
      {Coverage::FORBIDDEN, "forbidden"},
      {Coverage::FAILING, "failing"},
      {Coverage::UNSUPPORTED, "unsupported"}};
  std::string text;
  if (!coverage.problem().empty())
    absl::StrAppend(&text, "  cannot be read: ", Printable(coverage.problem()), "\n");
  if (!coverage.missing_locations().empty()) {
    absl::StrAppend(&text, "  not answering: ",
                    Printable(absl::StrJoin(coverage.missing_locations(), ", ")), "\n");
  }
  for (const auto& [status, heading] : kHeadings) {
    std::vector<std::string> kinds;
    std::string problems;
    for (const Coverage& entry : coverage.scopes()) {
      const std::string name = entry.status() == status ? ScopeLabel(entry, coverage) : "";
      if (name.empty()) continue;
      if (kinds.empty() || kinds.back() != name) kinds.push_back(name);
      const std::string problem = absl::StrCat("    ", Printable(entry.problem()), "\n");
      if (!entry.problem().empty() && !absl::StrContains(problems, problem)) problems += problem;
      for (const v1::Unread& unread : entry.scope().unread()) {
        const std::string line = absl::StrCat("    ", Printable(DescribeUnread(unread)), "\n");
        if (!absl::StrContains(problems, line)) problems += line;
      }
    }
    if (!kinds.empty())
      absl::StrAppend(&text, "  ", heading, ": ", Printable(absl::StrJoin(kinds, ", ")), "\n",
                      problems);
  }
  return text;
}

absl::StatusOr<int> RunSources(const SourcesOptions& options) {
  ASSIGN_OR_RETURN(Backend backend, Backend::Choose(options.data, options.namespaces));
  ASSIGN_OR_RETURN(const std::unique_ptr<Client> client, backend.Open(options.namespaces.names));
  v1::ListSourcesRequest request;
  request.set_source(options.data.source());
  ASSIGN_OR_RETURN(const v1::ListSourcesResponse response,
                   FetchAllPages(*client, &Client::ListSources, request));
  if (options.output.json()) {
    PrintJson(response);
    return 0;
  }
  for (const v1::Source& source : response.sources()) {
    Print(Headline(source, FromProto(response.time())) + FormatLabels(source) +
          FormatWarnings(source) + FormatLinks(source) + FormatCoverage(source.coverage()));
  }
  if (response.sources().empty()) PrintNotice("there are no sources; 'rollcall collect' adds one");
  return 0;
}

absl::StatusOr<std::unique_ptr<Client>> ConnectToChange(const ChangeOptions& options) {
  if (options.service.Server().empty())
    return InvalidArgument("only a service keeps sources; add --server HOST:PORT");
  return Connect(options.service.ToClientOptions());
}

absl::StatusOr<int> RunRename(const ChangeOptions& options) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Client> client, ConnectToChange(options));
  const absl::Status status = client->RenameSource(options.source, options.new_name);
  if (absl::IsNotFound(status) || absl::IsAlreadyExists(status))
    return InvalidArgument(status.message());
  RETURN_IF_ERROR(status);
  Print(absl::StrCat("source ", Printable(options.source), " is now ", Printable(options.new_name),
                     "; start its collector with that name, and with a token for it\n"));
  return 0;
}

absl::StatusOr<int> RunForget(const ChangeOptions& options) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Client> client, ConnectToChange(options));
  const absl::Status status = client->ForgetSource(options.source);
  if (absl::IsNotFound(status)) return InvalidArgument(status.message());
  RETURN_IF_ERROR(status);
  Print(absl::StrCat("source ", Printable(options.source),
                     " is retired; its history stays until it is pruned\n"));
  return 0;
}

}  // namespace

void AddSourcesCommand(Command& program) {
  const auto [command, options] =
      AddCommand(program, "sources", RunSources, "Show each source, and what its collector can see",
                 "  rollcall sources --server 127.0.0.1:7655");
  Section(command).Add("-n,--namespace", &options.namespaces.names, "NAME",
                       "Without a service, read only this namespace");
  options.output.AddTo(command);
  options.data.AddAll(command);

  const auto add_flags = [](Command& subcommand, ChangeOptions& change) {
    Section section(subcommand);
    section.Operand("NAME", &change.source, "The source").required = true;
    section.Add("--server", &change.service.server, "HOST:PORT",
                "The service (or set ROLLCALL_SERVER)");
    change.service.AddTo(subcommand);
  };
  const auto [forget, forget_options] =
      AddCommand(command, "forget", RunForget, "Remove a source whose collector has been stopped",
                 "  rollcall sources forget old-eu --server 127.0.0.1:7655");
  add_flags(forget, forget_options);
  const auto [rename, rename_options] =
      AddCommand(command, "rename", RunRename, "Rename a source whose collector has been stopped",
                 "  rollcall sources rename eu prod-eu --server 127.0.0.1:7655");
  add_flags(rename, rename_options);
  Section(rename).Operand("NEW_NAME", &rename_options.new_name, "Its new name").required = true;
}

}  // namespace rollcall::cli
