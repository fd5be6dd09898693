#include "clients/cli/output/fleet.h"

#include <map>

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "clients/cli/output/table.h"
#include "clients/cli/output/verdicts.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/common/version.h"

namespace rollcall::cli {
namespace {

using Cluster = v1::FleetCluster;
using Response = v1::ListFleetClustersResponse;

constexpr absl::Duration kSupportNotice = absl::Hours(90 * 24);
constexpr size_t kMaxClustersListed = 20;

std::string NameOf(const v1::ClusterGroup& group, const std::string& label) {
  if (label.empty()) return "";
  return group.value().empty() ? "(none)" : Printable(group.value());
}

// A soak is given in hours, so those are not rounded to days so soon.
std::string FormatSoak(absl::Duration duration) {
  if (duration < absl::Hours(10) || duration >= absl::Hours(100))
    return FormatRoundedDuration(duration);
  return absl::StrCat(absl::ToInt64Hours(duration), " h");
}

std::string ProgressTable(const Response& response, const std::string& label) {
  Table table({Printable(absl::AsciiStrToUpper(label)), "DONE", "ROLLING", "STUCK", "NOT STARTED",
               "UNKNOWN", "READY FOR"});
  for (const v1::ClusterGroup& group : response.groups()) {
    const absl::Duration soak = FromProto(response.time()) - FromProto(group.soak().since());
    table.Add({NameOf(group, label), absl::StrCat(group.done(), "/", group.total()),
               absl::StrCat(group.rolling()), absl::StrCat(group.stuck()),
               absl::StrCat(group.not_started()), absl::StrCat(group.unknown()),
               group.has_soak() ? FormatSoak(soak) : ""});
  }
  return table.Render();
}

std::string VersionTable(const Response& response, const std::string& label) {
  // In the order of their numbers, with the unknown one last.
  std::map<std::pair<bool, std::vector<int64_t>>, std::string> versions;
  for (const v1::ClusterGroup& group : response.groups()) {
    for (const auto& [version, count] : group.versions())
      versions[{version.empty(), Version::Parse(version).value_or(Version()).numbers}] = version;
  }
  std::vector<std::string> headings = {Printable(absl::AsciiStrToUpper(label)), "CLUSTERS"};
  for (const auto& [order, version] : versions)
    headings.push_back(version.empty() ? "UNKNOWN" : "ON " + Printable(version));
  Table table(std::move(headings));
  for (const v1::ClusterGroup& group : response.groups()) {
    std::vector<std::string> row = {NameOf(group, label), absl::StrCat(group.total())};
    for (const auto& [order, version] : versions) {
      const auto found = group.versions().find(version);
      row.push_back(absl::StrCat(found == group.versions().end() ? 0 : found->second));
    }
    table.Add(std::move(row));
  }
  return table.Render();
}

std::string DescribeEnd(const char* what, absl::Time end, absl::Time now) {
  return end > now
             ? absl::StrCat(what, " support ends in ", FormatRoundedDuration(end - now))
             : absl::StrCat(what, " support ended ", FormatRoundedDuration(now - end), " ago");
}

std::string DescribeSupport(const Cluster& cluster, absl::Time now) {
  if (!cluster.support().has_end_time()) return "the end of support is unknown";
  const v1::Support& support = cluster.support();
  const absl::Time end = FromProto(support.end_time());
  const bool shows_extended = support.has_extended_end_time() && end <= now;
  return absl::StrCat(
      DescribeEnd("standard", end, now),
      shows_extended ? ", " + DescribeEnd("extended", FromProto(support.extended_end_time()), now)
                     : "",
      " (", Printable(support.origin()), ")");
}

// The names of the clusters, with the source and namespace of those whose name is not unique.
class Names {
 public:
  explicit Names(const Response& response) {
    for (const Cluster& cluster : response.clusters()) ++counts_[cluster.verdict().object().name()];
  }

  std::string Of(const Cluster& cluster) const {
    const v1::ObjectRef& object = cluster.verdict().object();
    if (counts_.at(object.name()) == 1) return Printable(object.name());
    return Printable(absl::StrCat(
        object.name(), " (",
        JoinPresent({object.source(), object.namespace_(), object.location()}, ", "), ")"));
  }

 private:
  std::map<std::string, int> counts_;
};

using Rows = std::vector<std::vector<std::string>>;

// With the first line that its reason quotes, which is where a controller names a pod or a quota.
std::string CauseOf(const Cluster& cluster) {
  for (const v1::Reason& reason : cluster.verdict().reasons()) {
    const std::vector<std::string> lines = absl::StrSplit(reason.message(), '\n');
    if (lines.size() > 1 && lines[0] == cluster.cause())
      return Printable(lines[0] + ": " + lines[1]);
  }
  return Printable(cluster.cause());
}

// The stuck clusters first, and of those the ones that have been stuck the longest.
Rows ProblemRows(const Response& response, const Names& names, const Style& style) {
  const absl::Time now = FromProto(response.time());
  std::vector<const Cluster*> clusters;
  for (const Cluster& cluster : response.clusters()) {
    if (cluster.progress() == Cluster::STUCK || cluster.progress() == Cluster::UNKNOWN)
      clusters.push_back(&cluster);
  }
  const auto rank = [now](const Cluster* cluster) {
    return std::pair(cluster->progress(), StateSince(cluster->verdict()).value_or(now));
  };
  absl::c_stable_sort(clusters,
                      [&](const Cluster* a, const Cluster* b) { return rank(a) < rank(b); });
  Rows rows;
  for (const Cluster* cluster : clusters) {
    v1::State state = cluster->verdict().state();
    std::optional<absl::Time> since = StateSince(cluster->verdict());
    // Only the requested version or goal keeps this one from being done.
    if (state == v1::READY) {
      state = cluster->progress() == Cluster::STUCK ? v1::HELD : v1::UNKNOWN;
      since.reset();
    }
    rows.push_back(
        {names.Of(*cluster),
         JoinPresent({style.State(state), since ? FormatRoundedDuration(now - *since) : ""}, " "),
         CauseOf(*cluster)});
  }
  return rows;
}

// Those whose support ends first come first, and those with no date last.
Rows SupportRows(const Response& response, const Names& names, bool only_if_near) {
  const absl::Time now = FromProto(response.time());
  std::multimap<absl::Time, const Cluster*> by_end;
  for (const Cluster& cluster : response.clusters()) {
    const absl::Time end = cluster.support().has_end_time()
                               ? FromProto(cluster.support().end_time())
                               : absl::InfiniteFuture();
    if (!only_if_near || end < now + kSupportNotice) by_end.emplace(end, &cluster);
  }
  Rows rows;
  for (const auto& [end, cluster] : by_end) {
    const std::string& version =
        cluster->has_support() ? cluster->support().version() : cluster->oldest_version();
    const bool is_partly_upgraded =
        HaveSameMajor(version, cluster->oldest_version()) && version != cluster->oldest_version();
    const char* subject = is_partly_upgraded ? "control plane on " : "on ";
    rows.push_back({names.Of(*cluster), version.empty() ? "" : subject + Printable(version),
                    DescribeSupport(*cluster, now)});
  }
  return rows;
}

}  // namespace

std::string FormatFleet(const v1::ListFleetClustersRequest& request, const Response& response,
                        const Style& style) {
  const bool has_version = !request.version().empty();
  const Names names(response);
  Table clusters({"", "", ""});
  size_t omitted = 0;
  for (Rows rows :
       {ProblemRows(response, names, style), SupportRows(response, names, has_version)}) {
    omitted += rows.size() - std::min(rows.size(), kMaxClustersListed);
    rows.resize(std::min(rows.size(), kMaxClustersListed));
    for (std::vector<std::string>& row : rows) clusters.Add(std::move(row));
  }
  // The empty headings make the blank line between the two tables.
  return absl::StrCat(
      request.has_at() ? "as of " + FormatUtc(FromProto(request.at())) + ":\n" : "",
      has_version ? ProgressTable(response, request.group_by())
                  : VersionTable(response, request.group_by()),
      clusters.empty() ? "" : clusters.RenderWithin(style.width, {}),
      omitted > 0 ? absl::StrCat("and ", omitted, " more; -o json lists all\n") : "");
}

}  // namespace rollcall::cli
