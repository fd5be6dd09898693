#include "services/engine/lists/cluster_list.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>

#include "services/common/status_macros.h"
#include "services/common/times.h"
#include "services/common/version.h"
#include "services/engine/clusters/members.h"
#include "services/engine/lists/paging.h"
#include "services/engine/rollouts/soak.h"
#include "services/providers/common/plain_nodes.h"

namespace rollcall {
namespace {

using Cluster = v1::FleetCluster;

std::string FirstBlocker(const v1::Verdict& verdict) {
  if (verdict.state() == v1::READY || verdict.reasons().empty()) return "";
  const std::string& message = verdict.reasons(0).message();
  return message.substr(0, message.find('\n'));
}

std::string OldestMinor(const v1::Versions& versions) {
  std::string oldest = nodes::MinorOf(versions.control_plane());
  for (const std::string& version : versions.current()) {
    const std::string minor = nodes::MinorOf(version);
    if (oldest.empty() || OlderVersion(minor, oldest)) oldest = minor;
  }
  return oldest;
}

// Whether the machines are on their way to a version, which need not be the requested one.
bool IsUpgrading(const PoolEntry& entry) {
  return entry.verdict().state() == v1::PROGRESSING &&
         entry.memory().rollout().progress().rollout().kind() == v1::Rollout::UPGRADE;
}

void SetProgress(const PoolEntry& entry, const std::string& version, Cluster& cluster) {
  const v1::Verdict& verdict = cluster.verdict();
  const v1::SoakHistory& history = entry.memory().soak();
  const auto set = [&cluster](Cluster::Progress progress, std::string cause) {
    cluster.set_progress(progress);
    cluster.set_cause(std::move(cause));
  };
  VersionProgress versions{.any = true};
  if (!version.empty()) versions = ProgressTowards(history, version);
  if (versions.reached) *cluster.mutable_reached_time() = ToProto(*versions.reached);
  if (verdict.state() == v1::UNKNOWN) return set(Cluster::UNKNOWN, FirstBlocker(verdict));

  const SoakAnswer soak = AskSoak(history, {.rolled_out = true, .version = version});
  if (soak.since) {
    *cluster.mutable_soak() = soak.ToProto();
    return set(Cluster::DONE, "");
  }
  if (verdict.state() == v1::STALLED || (verdict.state() == v1::HELD && versions.any))
    return set(Cluster::STUCK, FirstBlocker(verdict));
  if (!versions.any && !versions.other.empty() && !IsUpgrading(entry))
    return set(Cluster::NOT_STARTED, "it is on " + versions.other);
  if (verdict.state() != v1::READY) return set(Cluster::ROLLING, FirstBlocker(verdict));
  if (!versions.other.empty())
    return set(Cluster::STUCK, "nothing is upgrading the part that is still on " + versions.other);
  if (versions.any_unknown)
    return set(Cluster::UNKNOWN, "nothing shows which version its machines run");
  // It is READY, but has outdated machines that its provider never replaces.
  set(Cluster::STUCK, soak.interruption);
}

v1::Verdict NotListedVerdict(const std::string& source, const v1::Record& record) {
  v1::Verdict verdict;
  *verdict.mutable_object() = RefTo(source, record);
  verdict.set_state(v1::UNKNOWN);
  *verdict.add_reasons() =
      Finding(codes::kNotListed, "source " + source + " has not been listed yet",
              /*about_machines=*/false)
          .ToReason(source);
  return verdict;
}

// Waves are upgraded in order, so this puts them in that order whatever they are called.
bool IsFurtherAhead(const v1::ClusterGroup& a, const v1::ClusterGroup& b) {
  const auto rank = [](const v1::ClusterGroup& group) {
    const auto share = [&group](int count) { return -static_cast<double>(count) / group.total(); };
    return std::tuple(group.value().empty(), share(group.done()),
                      share(group.rolling() + group.stuck()));
  };
  return rank(a) < rank(b);
}

}  // namespace

v1::FleetCluster DescribeFleetCluster(const std::string& source, const v1::Record& record,
                                      const PoolEntry& entry, const std::string& version,
                                      const SupportDates& support_dates,
                                      const AccessScope& access) {
  Cluster cluster;
  *cluster.mutable_verdict() =
      entry.has_verdict() ? entry.verdict() : NotListedVerdict(source, record);
  for (const v1::Record::Pair& label : record.labels())
    (*cluster.mutable_labels())[label.key()] = label.value();
  const v1::FleetClusterPayload payload = PayloadOf(record);
  cluster.set_provider(payload.provider());
  cluster.add_sources(source);
  for (const ClusterMember& member : payload.members()) {
    if (access.AllowsSource(member.source()) &&
        !absl::c_linear_search(cluster.sources(), member.source()) &&
        &member != &payload.members(0))
      cluster.add_sources(member.source());
  }
  cluster.set_oldest_version(OldestMinor(cluster.verdict().versions()));
  if (payload.has_support()) *cluster.mutable_support() = payload.support();
  support_dates.Apply(cluster);
  SetProgress(entry, version, cluster);
  return cluster;
}

absl::StatusOr<ClusterList> ClusterList::Start(const v1::ListFleetClustersRequest& request,
                                               const AccessScope& access,
                                               const SupportDates& support_dates) {
  RETURN_IF_ERROR(access.Check(request.source(), request.namespace_()));
  if (!request.version().empty() && !Version::Parse(request.version()))
    return InvalidArgument("'", request.version(),
                           "' is not a version; write it like 1.32 or v1.32.1");
  if (request.with_pools() && (request.name().empty() || request.has_at()))
    return InvalidArgument("with_pools needs a name, and cannot be combined with at");
  ClusterList list(request, access, support_dates);
  ASSIGN_OR_RETURN(list.selector_, Selector::Parse(request.selector()));
  ASSIGN_OR_RETURN(list.page_size_, PageSize(request.page_size()));
  ASSIGN_OR_RETURN(list.after_, DecodeToken("clusters", request.page_token()));
  return list;
}

bool ClusterList::Matches(const std::string& source, const v1::Record& record) const {
  if (!access_.Allows(source, record) || !LabelsMatch(record, selector_) ||
      (!request_.namespace_().empty() && request_.namespace_() != record.namespace_()) ||
      (!request_.location().empty() && request_.location() != record.location()))
    return false;
  if (request_.name().empty() && MatchesSource(request_.source(), source)) return true;
  const v1::FleetClusterPayload payload = PayloadOf(record);
  return (request_.name().empty() || HasName(payload, request_.name(), access_)) &&
         IsSeenThrough(payload, request_.source(), access_);
}

v1::FleetCluster* ClusterList::Add(const std::string& source, const v1::Record& record,
                                   const PoolEntry& entry) {
  Cluster cluster =
      DescribeFleetCluster(source, record, entry, request_.version(), support_dates_, access_);
  if (after_.empty()) AddToGroup(cluster);
  if (response_.clusters_size() == page_size_) {
    response_.set_next_page_token(EncodeToken("clusters", last_));
    return nullptr;
  }
  last_ = PositionOf(source, record);
  response_.mutable_clusters()->Add(std::move(cluster));
  return response_.mutable_clusters(response_.clusters_size() - 1);
}

void ClusterList::AddProblems(const Source& source, const Findings& problems) {
  for (v1::Reason& reason : problems.Reasons(source.name()))
    *response_.add_reasons() = std::move(reason);
  const std::string* value = source.FindLabel(request_.group_by());
  for (auto& [its_value, group] : groups_) {
    if (value == nullptr || *value == its_value) group.clear_soak();
  }
}

void ClusterList::AddToGroup(const v1::FleetCluster& cluster) {
  const auto label = cluster.labels().find(request_.group_by());
  v1::ClusterGroup& group = groups_[label == cluster.labels().end() ? "" : label->second];
  const auto one_if = [&cluster](Cluster::Progress progress) {
    return cluster.progress() == progress ? 1 : 0;
  };
  group.set_total(group.total() + 1);
  group.set_done(group.done() + one_if(Cluster::DONE));
  group.set_rolling(group.rolling() + one_if(Cluster::ROLLING));
  group.set_stuck(group.stuck() + one_if(Cluster::STUCK));
  group.set_not_started(group.not_started() + one_if(Cluster::NOT_STARTED));
  group.set_unknown(group.unknown() + one_if(Cluster::UNKNOWN));
  ++(*group.mutable_versions())[cluster.oldest_version()];
  if (!cluster.has_soak() || FromProto(cluster.soak().since()) <= FromProto(group.soak().since()))
    return;
  *group.mutable_soak() = cluster.soak();
  group.mutable_soak()->set_interruption(
      absl::StrCat(cluster.verdict().object().name(), ": ", cluster.soak().interruption()));
}

v1::ListFleetClustersResponse ClusterList::Finish(absl::Time time) {
  std::vector<v1::ClusterGroup> groups;
  for (auto& [value, group] : groups_) {
    group.set_value(value);
    if (group.done() < group.total()) group.clear_soak();
    groups.push_back(std::move(group));
  }
  absl::c_stable_sort(groups, IsFurtherAhead);
  response_.mutable_groups()->Add(groups.begin(), groups.end());
  *response_.mutable_time() = ToProto(time);
  return std::move(response_);
}

}  // namespace rollcall
