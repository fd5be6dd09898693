#include "clients/cli/backend.h"

#include <set>

#include <absl/algorithm/container.h>

#include "clients/cli/output/console.h"
#include "services/collector/files/directory.h"
#include "services/collector/grouping_feed.h"
#include "services/collector/kubernetes/kube_feed.h"
#include "services/collector/polling/polling_feed.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/engine/verdicts/query.h"

namespace rollcall::cli {
namespace {

std::string DescribeOtherContents(const Recording& recording) {
  std::set<std::string> kinds;
  for (const auto& [kind, count] : recording.skipped_kinds) kinds.insert(kind + " (not read)");
  for (const FileEvent& event : recording.events) {
    for (const v1::Record& record : event.put) {
      if (IsPool(record) || KindOf(record) == workloads::kBoundPod ||
          KindOf(record) == workloads::kDaemonPod)
        continue;
      kinds.insert(record.problem().empty()
                       ? record.kind()
                       : absl::StrCat(record.kind(), " (", record.problem(), ")"));
    }
  }
  return JoinNames({kinds.begin(), kinds.end()});
}

}  // namespace

absl::StatusOr<std::unique_ptr<Playback>> OpenFiles(const DataFlags& data,
                                                    std::string* other_contents) {
  std::optional<absl::Time> end;
  if (!data.now.empty()) {
    const absl::StatusOr<absl::Time> now = ParseTimeOrAge(data.now, RealClock().Now());
    RETURN_IF_ERROR(Annotate("--now", now.status()));
    end = *now;
  }
  SkippedFiles skipped;
  ASSIGN_OR_RETURN(const std::vector<Document> documents,
                   ReadInput(data.files, data.kinds.providers(), skipped));
  for (const std::string& line : DescribeSkippedFiles(skipped)) PrintNotice(line);
  ASSIGN_OR_RETURN(Recording recording, ReadRecording(documents, data.kinds.providers()));
  if (other_contents != nullptr) *other_contents = DescribeOtherContents(recording);
  return Playback::Start(std::move(recording), data.kinds.providers(), RealClock().Now(), end,
                         data.pool_label);
}

absl::StatusOr<Backend> Backend::Choose(const DataFlags& data, const NamespaceFlags& namespaces) {
  const std::vector<const CloudFlags*> clouds = data.clouds.Given();
  const std::array others = {!data.service.server.empty(), !data.files.empty(),
                             data.kubeconfig.given() && clouds.empty()};
  if (std::ssize(clouds) + absl::c_count(others, true) > 1) {
    return InvalidArgument("the data can come from --server, -f, ", data.clouds.FlagList(),
                           "or --kubeconfig and --context; choose one");
  }

  // Any flag takes precedence over ROLLCALL_SERVER.
  Backend backend(data, namespaces);
  if (!clouds.empty()) {
    backend.type_ = Type::kCloud;
    backend.cloud_ = clouds[0];
  } else if (!data.files.empty()) {
    backend.type_ = Type::kFiles;
  } else if (!data.kubeconfig.given() && !data.service.Server().empty()) {
    backend.type_ = Type::kService;
  }

  if (!data.now.empty() && backend.type_ != Type::kFiles)
    return InvalidArgument("--now is for files; add -f FILE");
  if (!data.source().empty() && backend.type_ != Type::kService)
    return InvalidArgument("--source selects one of a service's sources; add --server HOST:PORT");
  if (!data.pool_label.empty() && backend.type_ == Type::kService)
    return InvalidArgument(
        "--pool-label cannot be used with a service; pass it to 'rollcall collect'");
  if (!data.kinds.files.empty() && backend.type_ == Type::kService)
    return InvalidArgument("--kinds cannot be used with a service; pass it to 'rollcall collect'");
  if (backend.reads_cluster()) {
    ASSIGN_OR_RETURN(backend.config_, data.kubeconfig.Load());
  }
  return backend;
}

absl::StatusOr<std::unique_ptr<Client>> Backend::Open(std::vector<std::string> namespaces) {
  if (type_ == Type::kService) return Connect(data_->service.ToClientOptions());
  if (type_ == Type::kCloud) return OpenDirect({}, {});
  if (type_ == Type::kCluster) return OpenDirect({.namespaces = std::move(namespaces)}, {});
  ASSIGN_OR_RETURN(std::unique_ptr<Playback> playback, OpenFiles(*data_, &other_contents_));
  return NewFileClient(std::move(playback), providers());
}

absl::StatusOr<std::unique_ptr<Client>> Backend::Open(const v1::GetVerdictRequest& query,
                                                      bool reads_workloads) {
  if (!is_direct()) return Open(std::vector<std::string>());
  if (FromProto(query.requirements().ready_for()) > absl::ZeroDuration())
    return InvalidArgument(
        "--ready-for needs history, which a cluster does not keep; add --server HOST:PORT, or use "
        "--stable-for");
  std::vector<std::string> namespaces;
  std::vector<KindInfo> kinds;
  std::set<std::string> clusters;
  for (const v1::Target& target : query.targets()) {
    ASSIGN_OR_RETURN(const Matcher matcher, Matcher::Parse(target, providers()));
    const KindInfo& kind = matcher.kinds[0];
    if (kind.kind() == kFleetCluster) {
      // Its pools may be of any provider, and in any namespace.
      kinds.push_back(kind);
      for (const Providers::Entry& entry : providers().kinds()) {
        if (entry.info.declared && entry.info.is_target) kinds.push_back(entry.info);
      }
      namespaces.push_back(type_ == Type::kCluster ? target.namespace_() : "");
      clusters.insert(target.name());
      continue;
    }
    RETURN_IF_ERROR(CheckKindAvailable(kind, target.kind()));
    kinds.insert(kinds.end(), matcher.kinds.begin(), matcher.kinds.end());
    kinds.insert(kinds.end(), matcher.fallback_kinds.begin(), matcher.fallback_kinds.end());
    // The provider that reads pending pods explains why a workload is not ready.
    if (absl::c_linear_search(workloads::kWorkloadKinds, kind.kind()))
      kinds.push_back(providers().Describe(workloads::kPod).value_or(kind));
    if (kind.in_kubernetes()) {
      const bool use_default = target.namespace_().empty() && !namespaces_->all;
      namespaces.push_back(use_default ? default_namespace() : target.namespace_());
      continue;
    }
    clusters.insert(matcher.CloudClusterName());
    for (const Providers::Entry& entry : providers().kinds()) {
      if (kind.category == v1::Record::CATEGORY_CLUSTER && entry.info.extends_cloud_clusters)
        kinds.push_back(entry.info);
    }
  }
  if (clusters.contains("")) clusters.clear();
  WatchScope scope{.namespaces = std::move(namespaces), .targets = std::move(kinds)};
  for (const std::string& name : query.requirements().daemon_sets())
    scope.required.emplace_back(workloads::kDaemonSet, name.substr(0, name.find('/')));
  for (const Kind kind : workloads::kWorkloadKinds) {
    if (reads_workloads || query.requirements().workloads()) scope.required.emplace_back(kind, "");
  }
  return OpenDirect(std::move(scope), std::move(clusters));
}

absl::Status Backend::CheckKindAvailable(const KindInfo& kind,
                                         const std::string& typed_kind) const {
  if (kind.in_kubernetes() && reads_cluster()) return absl::OkStatus();
  if (cloud_ != nullptr && cloud_->cloud->name != kind.cloud)
    return InvalidArgument(typed_kind, " is not in the ", cloud_->cloud->title, " API; remove ",
                           cloud_->flag());
  for (const CloudFlags& flags : data_->clouds.clouds) {
    if (cloud_ == nullptr && flags.cloud->name == kind.cloud)
      return InvalidArgument(typed_kind, " is not in a Kubernetes API; add ", flags.flag(), " ",
                             flags.cloud->scope_format);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Client>> Backend::OpenDirect(WatchScope scope,
                                                            std::set<std::string> clusters) const {
  const std::string only_cluster = clusters.size() == 1 ? *clusters.begin() : "";
  std::vector<DirectSource> sources;
  if (cloud_ != nullptr) {
    ASSIGN_OR_RETURN(sources.emplace_back(), OpenCloud(std::move(clusters)));
  }
  if (reads_cluster()) {
    ASSIGN_OR_RETURN(sources.emplace_back(), OpenCluster(std::move(scope)));
  }
  return NewDirectClient(std::move(sources), only_cluster, providers(), RealClock());
}

absl::StatusOr<DirectSource> Backend::OpenCloud(std::set<std::string> clusters) const {
  const Cloud& cloud = *cloud_->cloud;
  ASSIGN_OR_RETURN(const absl::Duration interval, cloud_->Interval(cloud.direct_interval));
  CloudRequest request = cloud_->request;
  request.clusters = std::move(clusters);
  ASSIGN_OR_RETURN(CloudApis apis, cloud.open(request, RealClock()));
  DirectSource source{.feed = NewPollingFeed(std::move(apis), interval, RealClock())};
  source.hello.set_source(cloud.name);
  return source;
}

absl::StatusOr<DirectSource> Backend::OpenCluster(WatchScope scope) const {
  scope.allow_other_namespaces = true;
  scope.first_lists_confirm = first_lists_confirm_;
  scope.default_namespace = namespaces_->names.empty() ? default_namespace() : "";
  ASSIGN_OR_RETURN(scope.namespaces, NormalizeNamespaces(std::move(scope.namespaces)));
  ASSIGN_OR_RETURN(std::unique_ptr<Feed> feed,
                   NewKubeFeed(config_, scope, providers(), RealClock()));
  DirectSource source{.feed = WithNodeGroups(std::move(feed), providers(), data_->pool_label)};
  source.hello.set_source(config_.context);
  DescribeAddresses(config_, source.hello);
  return source;
}

}  // namespace rollcall::cli
