#include "services/collector/kubernetes/kube_feed.h"

#include <absl/algorithm/container.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>

#include "services/collector/kubernetes/pods/on_demand_pods.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/providers/common/server_version.h"

namespace rollcall {
namespace {

class RecordHandler final : public kube::Handler {
 public:
  RecordHandler(const kube::Collection& collection, const Providers& providers, Observer& observer,
                const Clock& clock)
      : scope_(NewScope(collection.group, collection.kind, collection.ns)),
        api_version_(collection.ApiVersion()),
        providers_(providers),
        observer_(observer),
        clock_(clock) {}

  void BeginList() override {
    listed_.clear();
    listed_parts_.clear();
  }
  void ListItem(JsonParser& parser, const Json& object) override {
    for (const v1::Record& record : Read(parser, object)) {
      listed_.emplace_back(record);
      if (record.uid() != UidOf(object)) listed_parts_[UidOf(object)].insert(record.uid());
    }
  }
  void EndList(std::optional<absl::Time> gap_since, bool missed_changes) override {
    // An object may have changed and changed back, which leaves its record as it was.
    if (missed_changes) observer_.Gap(*std::exchange(gap_since, std::nullopt), clock_.Now());
    observer_.Replace(scope_, std::exchange(listed_, {}), clock_.Now(), gap_since);
    parts_ = std::exchange(listed_parts_, {});
  }

  void Put(JsonParser& parser, const Json& object) override {
    std::vector<v1::Record> records = Read(parser, object);
    if (records.empty()) return Delete(parser, object);
    const std::string uid = UidOf(object);
    std::set<std::string> gone = TakeParts(uid);
    for (v1::Record& record : records) {
      if (record.uid() != uid) parts_[uid].insert(record.uid());
      gone.erase(record.uid());
      observer_.Put(scope_, std::move(record), clock_.Now());
    }
    for (const std::string& part : gone) observer_.Remove(scope_, part, clock_.Now());
  }

  void Delete(JsonParser& /*parser*/, const Json& object) override {
    const std::string uid = UidOf(object);
    for (const std::string& part : TakeParts(uid)) observer_.Remove(scope_, part, clock_.Now());
    observer_.Remove(scope_, uid, clock_.Now());
  }

 private:
  static std::string UidOf(const Json& object) { return object["metadata"]["uid"].String(); }

  // One record, or none. An object of a declared kind may give one for each of its pools instead.
  std::vector<v1::Record> Read(JsonParser& parser, const Json& object) const {
    auto reading = providers_.Read(parser, object, api_version_, scope_.kind());
    if (!reading) return {};
    std::vector<v1::Record> records = std::move(reading->derived);
    std::erase_if(records,
                  [this](const v1::Record& record) { return record.kind() != scope_.kind(); });
    if (reading->wanted) records.push_back(std::move(reading->record));
    return records;
  }

  std::set<std::string> TakeParts(const std::string& uid) {
    auto taken = parts_.extract(uid);
    return taken.empty() ? std::set<std::string>() : std::move(taken.mapped());
  }

  v1::Scope scope_;
  std::string api_version_;
  const Providers& providers_;
  Observer& observer_;
  const Clock& clock_;
  RecordList listed_;
  // For each object that has several pools, the uids of their records.
  std::map<std::string, std::set<std::string>> parts_;
  std::map<std::string, std::set<std::string>> listed_parts_;
};

// None if pods are not to be read, and one empty name for all namespaces.
std::vector<std::string> PodNamespacesOf(const WatchScope& scope) {
  if (absl::c_linear_search(scope.without, "pods")) return {};
  return scope.namespaces.empty() || scope.allow_other_namespaces ? std::vector<std::string>{""}
                                                                  : scope.namespaces;
}

class KubeFeed final : public Feed, private ProviderSubscription {
 public:
  KubeFeed(kube::Config config, const WatchScope& watch_scope, const Providers& providers,
           const Clock& clock, kube::WatchTimings timings)
      : ProviderSubscription(providers, watch_scope),
        reads_version_(!absl::c_linear_search(watch_scope.without, "/version")),
        first_lists_confirm_(watch_scope.first_lists_confirm),
        pod_namespaces_(PodNamespacesOf(watch_scope)),
        credentials_(std::move(config), clock),
        clock_(clock),
        timings_(timings),
        identity_api_(credentials_) {}
  ~KubeFeed() override {
    if (pods_) pods_->Join();
    watch_.reset();
  }

  kube::Credentials& credentials() { return credentials_; }

  absl::StatusOr<std::string> Identify() override { return watch_->identity().Read(identity_api_); }

  void Start(Observer& observer) override {
    observer_ = &observer;
    if (!pod_namespaces_.empty())
      observer_ = &pods_.emplace(
          PodSource{credentials_, providers(), observer, clock_, pod_namespaces_}, timings_);
    Subscriber& subscriber = *this;
    watch_ = std::make_unique<kube::ClusterWatch>(credentials_, subscriber, clock_, timings_);
  }
  void Stop() override {
    identity_api_.http().Close();
    credentials_.Cancel();
    if (pods_) pods_->Stop();
    watch_->Stop();
  }

  v1::Coverage Coverage() const override {
    v1::Coverage coverage = watch_->Coverage();
    if (coverage.discovered() && pods_) pods_->AddCoverage(coverage);
    if (!coverage.discovered() || !reads_version_) return coverage;
    absl::MutexLock lock(&mutex_);
    v1::ScopeCoverage& version = *coverage.add_scopes() = version_coverage_;
    *version.mutable_age() = ToProto(clock_.Elapsed() - version_read_at_);
    return coverage;
  }

  // Parents are read after their children, so that a parent edited during the round is not missed.
  absl::Status Confirm(std::vector<v1::Scope> scopes) override {
    const auto confirm_order = [this](const v1::Scope& scope) {
      const std::optional<KindInfo> info = providers().Describe({scope.group(), scope.kind()});
      return info ? info->confirm_order : 0;
    };
    absl::c_stable_sort(scopes, [&](const v1::Scope& a, const v1::Scope& b) {
      return confirm_order(a) < confirm_order(b);
    });
    const auto first_on_demand = absl::c_stable_partition(scopes, std::not_fn(OnDemandPods::Reads));
    RETURN_IF_ERROR(CatchUp({scopes.begin(), first_on_demand}));
    return pods_ ? pods_->Confirm({first_on_demand, scopes.end()}, *watch_) : absl::OkStatus();
  }

 private:
  // The first lists of machines and Nodes are the first half of a round, if it follows them at once
  // and nothing changes meanwhile. Only their parents are then listed again.
  absl::Status CatchUp(const std::vector<v1::Scope>& scopes) {
    const std::optional<absl::Duration> listed =
        first_lists_confirm_ ? watch_->UnchangedSinceFirstLists(scopes) : std::nullopt;
    if (!listed) return watch_->CatchUp(scopes);

    std::vector<v1::Scope> others = scopes;
    if (std::erase_if(others, std::bind_front(&KubeFeed::MayReuseFirstList, this)) == 0)
      return watch_->CatchUp(scopes);
    RETURN_IF_ERROR(watch_->CatchUp(others));
    return watch_->UnchangedSinceFirstLists(scopes) == listed ? absl::OkStatus()
                                                              : watch_->CatchUp(scopes);
  }

  bool MayReuseFirstList(const v1::Scope& scope) const {
    constexpr absl::Duration kMaxListAge = absl::Seconds(1);
    // A slow list shows the state at its start, so it cannot confirm the end of a settle time.
    const absl::Duration max_watch_age = kMinSettleTime - kMaxListAge;
    const KindInfo kind = providers().Describe({scope.group(), scope.kind()}).value_or(KindInfo());
    const std::optional<absl::Duration> listed = watch_->UnchangedSinceFirstLists({scope});
    const absl::Duration now = clock_.Elapsed();
    return (kind.category == v1::Record::CATEGORY_MACHINE ||
            kind.category == v1::Record::CATEGORY_NODE) &&
           listed && now - *listed <= kMaxListAge &&
           (now - created_at_ <= max_watch_age || !kind.has_settle_time);
  }

  std::unique_ptr<kube::Handler> NewHandler(const kube::Collection& collection) override {
    return std::make_unique<RecordHandler>(collection, providers(), *observer_, clock_);
  }
  void NotInstalled(const std::string& group, const std::string& kind) override {
    observer_->Replace(NewScope(group, kind, ""), {}, clock_.Now(), std::nullopt);
  }
  void CoverageChanged() override { observer_->CoverageChanged(); }

  void ServerVersion(const absl::StatusOr<std::string>& version) override {
    if (pods_) pods_->EndUnusedWatches();  // This is called about every 30 seconds.
    const v1::Scope scope = ScopeOf(nodes::kServerVersion);
    if (version.ok())
      observer_->Replace(scope, Encode({nodes::ServerVersionRecord(*version)}), clock_.Now(),
                         std::nullopt);
    v1::ScopeCoverage coverage;
    *coverage.mutable_scope() = scope;
    coverage.set_status(version.ok() ? v1::ScopeCoverage::WATCHING : v1::ScopeCoverage::FAILING);
    if (absl::IsPermissionDenied(version.status()))
      coverage.set_status(v1::ScopeCoverage::FORBIDDEN);
    coverage.set_problem(std::string(version.status().message()));
    {
      absl::MutexLock lock(&mutex_);
      version_read_at_ = clock_.Elapsed();
      if (std::exchange(version_coverage_, coverage).status() == coverage.status()) return;
    }
    observer_->CoverageChanged();
  }

  bool reads_version_;
  bool first_lists_confirm_;
  std::vector<std::string> pod_namespaces_;
  kube::Credentials credentials_;
  const Clock& clock_;
  absl::Duration created_at_ = clock_.Elapsed();
  kube::WatchTimings timings_;
  kube::Api identity_api_;
  Observer* observer_ = nullptr;
  mutable absl::Mutex mutex_;
  v1::ScopeCoverage version_coverage_ ABSL_GUARDED_BY(mutex_);
  absl::Duration version_read_at_ ABSL_GUARDED_BY(mutex_);
  std::optional<OnDemandPods> pods_;
  std::unique_ptr<kube::ClusterWatch> watch_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Feed>> NewKubeFeed(kube::Config config,
                                                  const WatchScope& watch_scope,
                                                  const Providers& providers, const Clock& clock,
                                                  kube::WatchTimings timings) {
  auto feed = std::make_unique<KubeFeed>(std::move(config), watch_scope, providers, clock, timings);
  // Only a missing plugin is fatal. Other plugin failures may be temporary, and are reported like
  // an unreachable server.
  if (const absl::Status status = feed->credentials().Get().status(); absl::IsNotFound(status)) {
    return InvalidArgument("the kubeconfig's exec plugin is missing: ", status.message());
  }
  return feed;
}

void DescribeAddresses(const kube::Config& config, v1::Hello& hello) {
  if (const std::optional<Url> url = Url::Parse(config.server))
    hello.set_endpoint(Excerpt(url->Authority(), 300));

  // Inside a pod the endpoint is the same in every cluster, but the token's issuer is not.
  const std::string token =
      config.token_file.empty() ? config.token : ReadTextFile(config.token_file).value_or("");
  const std::vector<absl::string_view> parts = absl::StrSplit(token, '.');
  std::string text;
  if (parts.size() != 3 || !absl::WebSafeBase64Unescape(parts[1], &text)) return;
  JsonParser parser;
  const Json claims = parser.Parse(text).value_or(Json());
  if (claims["kubernetes.io"].exists())
    hello.set_token_issuer(Excerpt(claims["iss"].String(), 300));
}

}  // namespace rollcall
