#include "services/providers/gke/read.h"

#include <algorithm>
#include <map>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <absl/time/civil_time.h>

#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/providers/common/cloud_records.h"
#include "services/providers/common/metadata.h"
#include "services/providers/common/plain_nodes.h"

namespace rollcall::gke {
namespace {

// The parts of a selfLink or targetLink.
struct ResourcePath {
  std::string project;
  std::string location;
  std::string cluster;
  std::string pool;

  static ResourcePath Of(const Json& link) {
    const std::vector<std::string> segments = absl::StrSplit(link.String(), '/');
    ResourcePath path;
    auto next = std::find(segments.begin(), segments.end(), "projects");
    for (; segments.end() - next >= 2; next += 2) {
      if (*next == "projects") path.project = next[1];
      if (*next == "zones" || *next == "locations") path.location = next[1];
      if (*next == "clusters") path.cluster = next[1];
      if (*next == "nodePools") path.pool = next[1];
    }
    return path;
  }

  std::string ClusterUid() const {
    return absl::StrCat("projects/", project, "/locations/", location, "/clusters/", cluster);
  }
  std::string PoolUid() const { return absl::StrCat(ClusterUid(), "/nodePools/", pool); }

  v1::Record NewRecord(Kind kind, v1::Record::Category category, const std::string& name,
                       const std::string& uid) const {
    return CloudPlace{project, location, cluster}.NewRecord(kind, category, name, uid);
  }
};

// Clusters in different networks can have the same private address.
bool IsPrivateAddress(absl::string_view address) {
  const std::vector<absl::string_view> parts = absl::StrSplit(address, '.');
  int second = 0;
  if (parts.size() != 4 || !absl::SimpleAtoi(parts[1], &second)) return false;
  return parts[0] == "10" || (parts[0] == "172" && second >= 16 && second < 32) ||
         (parts[0] == "192" && second == 168) ||
         (parts[0] == "100" && second >= 64 && second < 128);
}

// Turns ".../projects/P/zones/Z/instanceGroupManagers/NAME" into "P/Z/NAME".
std::string InstanceGroupOf(const Json& url) {
  const std::string text = url.String();
  const ResourcePath path = ResourcePath::Of(url);
  return absl::StrCat(path.project, "/", path.location, "/", text.substr(text.rfind('/') + 1));
}

template <typename Payload>
void ReadStatus(const Json& object, Payload& payload) {
  payload.set_status(object["status"].String());
  const std::string summary = Excerpt(object["statusMessage"].String());
  bool skip_summary = summary.empty();
  for (const Json& condition : object["conditions"].Items()) {
    const std::string code =
        (condition["code"].exists() ? condition["code"] : condition["canonicalCode"]).String();
    const std::string message = Excerpt(condition["message"].String());
    payload.add_messages(absl::StrCat(code, code.empty() || message.empty() ? "" : ": ", message));
    skip_summary |= message == summary;
  }
  if (!skip_summary) payload.add_messages(summary);
}

// Parses "3600s", or the daily window's "PT4H0M0S". Returns 0 for any other format.
int64_t Seconds(const Json& duration) {
  const std::string text = absl::AsciiStrToLower(absl::StripPrefix(duration.String(), "PT"));
  absl::Duration parsed;
  return absl::ParseDuration(text, &parsed) ? absl::ToInt64Seconds(parsed) : 0;
}

// The API calls these timestamps, and sends dates such as "2026-08-03". Returns 0 for any format
// but those two.
int64_t SupportEnd(const Json& end) {
  const std::string text = end.String();
  const auto time = ParseRfc3339(text.size() == 10 ? text + "T00:00:00Z" : text);
  return time && *time > absl::UnixEpoch() ? absl::ToUnixSeconds(*time) : 0;
}

void ReadWindow(const Json& json, Policy& policy) {
  if (const Json daily = json["dailyMaintenanceWindow"]; daily.exists()) {
    Window& window = *policy.mutable_window();
    absl::Time start;
    const bool readable = absl::ParseTime("%H:%M", daily["startTime"].String(), &start, nullptr);
    window.set_first(absl::ToUnixSeconds(start));
    window.set_seconds(daily["duration"].exists() ? Seconds(daily["duration"]) : 4 * 3600);
    window.set_recurrence(readable ? "FREQ=DAILY" : "daily from " + daily["startTime"].String());
  } else if (const Json recurring = json["recurringWindow"]; recurring.exists()) {
    // endTime gives the length of each occurrence, and not the end of the schedule.
    Window& window = *policy.mutable_window();
    window.set_first(recurring["window"]["startTime"].Seconds());
    window.set_seconds(recurring["window"]["endTime"].Seconds() - window.first());
    window.set_recurrence(recurring["recurrence"].String());
  } else if (const Json newer = json["recurringMaintenanceWindow"]; newer.exists()) {
    const Json date = newer["delayUntil"];
    const Json time = newer["windowStartTime"];
    const absl::CivilDay day =
        date.exists() ? absl::CivilDay(std::clamp<int64_t>(date["year"].Int(), 1970, 9999),
                                       date["month"].Int(), date["day"].Int())
                      : absl::CivilDay();
    Window& window = *policy.mutable_window();
    window.set_first(absl::ToUnixSeconds(absl::FromCivil(day, absl::UTCTimeZone()) +
                                         absl::Hours(time["hours"].Int()) +
                                         absl::Minutes(time["minutes"].Int())));
    window.set_seconds(Seconds(newer["windowDuration"]));
    window.set_recurrence(newer["recurrence"].String());
  }
}

Policy ReadPolicy(const Json& json) {
  Policy policy;
  ReadWindow(json, policy);
  for (const auto& [name, item] : SortedFields(json["maintenanceExclusions"])) {
    const Json options = item["maintenanceExclusionOptions"];
    Exclusion& exclusion = *policy.add_exclusions();
    exclusion.set_name(std::string(name));
    exclusion.set_start(item["startTime"].Seconds());
    exclusion.set_end(item["endTime"].Seconds());
    // The API omits the default scope, which is the widest.
    exclusion.set_scope(options["scope"].exists() ? options["scope"].String() : "NO_UPGRADES");
    exclusion.set_until_end_of_support(options["endTimeBehavior"].String() ==
                                       "UNTIL_END_OF_SUPPORT");
  }
  return policy;
}

class Reader {
 public:
  Reader(JsonParser& parser, const std::string& project) : parser_(parser), project_(project) {}

  absl::Status ReadCluster(const Json& json) {
    ResourcePath path = PathFor(json["selfLink"]);
    path.cluster = json["name"].String();
    if (const Json location = json["location"].exists() ? json["location"] : json["zone"];
        location.exists()) {
      path.location = location.String();
    }
    if (path.cluster.empty() || path.location.empty())
      return MissingFieldsError("cluster", "name and location");
    v1::Record record =
        path.NewRecord(kCluster, v1::Record::CATEGORY_CLUSTER, path.cluster, path.ClusterUid());
    record.set_created(json["createTime"].Seconds());
    ReadLabels(json["resourceLabels"], record);

    Cluster cluster;
    ReadStatus(json, cluster);
    cluster.set_id(json["id"].String());
    // Released records have the resource name as their uid, so the ID cannot be part of it.
    const std::string incarnation =
        cluster.id().empty() ? json["createTime"].String() : cluster.id();
    record.set_incarnation(incarnation);
    for (const Json& endpoint :
         {json["endpoint"], json["controlPlaneEndpointsConfig"]["dnsEndpointConfig"]["endpoint"]}) {
      if (endpoint.exists() && !IsPrivateAddress(endpoint.String()))
        cluster.add_endpoints(endpoint.String());
    }
    cluster.set_master_version(json["currentMasterVersion"].String());
    // `gcloud container clusters list` marks an old version with asterisks.
    const std::string node_version = json["currentNodeVersion"].String();
    cluster.set_node_version(node_version.substr(0, node_version.find(' ')));
    cluster.set_emulated_version(json["currentEmulatedVersion"].String());
    cluster.set_autopilot(json["autopilot"]["enabled"].Bool());
    cluster.set_alpha(json["enableKubernetesAlpha"].Bool());
    cluster.set_scheduled_upgrades(json["scheduleUpgradeConfig"]["enabled"].Bool());
    *cluster.mutable_policy() = ReadPolicy(json["maintenancePolicy"]["window"]);
    const std::vector<Json> pools = json["nodePools"].Items();
    AddRecord(std::move(record), cluster);
    for (const Json& pool : pools) RETURN_IF_ERROR(ReadPool(pool, path, incarnation));
    return absl::OkStatus();
  }

  absl::Status ReadPool(const Json& json, ResourcePath path, const std::string& incarnation = "") {
    path.pool = json["name"].String();
    if (path.pool.empty() || path.cluster.empty())
      return MissingFieldsError("node pool", "name and selfLink");
    v1::Record record =
        path.NewRecord(kNodePool, v1::Record::CATEGORY_POOL, path.pool, path.PoolUid());
    SetOwner(kCluster, path.cluster, path.ClusterUid(), record);
    ReadLabels(json["config"]["labels"], record);

    record.set_incarnation(incarnation);

    NodePool pool;
    ReadStatus(json, pool);
    for (const Json& url : json["instanceGroupUrls"].Items())
      pool.add_instance_groups(InstanceGroupOf(url));
    pool.set_version(json["version"].String());
    // maxNodeCount is for each zone, and is not set together with the total.
    if (const Json autoscaling = json["autoscaling"]; autoscaling["enabled"].Bool()) {
      const int64_t in_zones =
          autoscaling["maxNodeCount"].Count() * std::ssize(json["locations"].Items());
      pool.set_max_nodes(static_cast<int32_t>(
          std::max<int64_t>(in_zones, autoscaling["totalMaxNodeCount"].Count())));
    }
    pool.set_auto_upgrade(json["management"]["autoUpgrade"].Bool());
    pool.set_auto_upgrade_start(
        json["management"]["upgradeOptions"]["autoUpgradeStartTime"].Seconds());
    pool.set_strategy(json["upgradeSettings"]["strategy"].String());
    const Json blue_green = json["updateInfo"]["blueGreenInfo"];
    if (std::string phase = blue_green["phase"].String(); phase != "PHASE_UNSPECIFIED")
      pool.set_blue_green_phase(std::move(phase));
    pool.set_blue_pool_deletion(blue_green["bluePoolDeletionStartTime"].Seconds());
    pool.set_excluded_until_end_of_support(
        json["maintenancePolicy"]["exclusionUntilEndOfSupport"]["enabled"].Bool());
    AddRecord(std::move(record), pool);
    return absl::OkStatus();
  }

  absl::Status ReadOperation(const Json& json) {
    ResourcePath path = ResourcePath::Of(json["targetLink"]);
    path.project = project_;
    const std::string name = json["name"].String();
    if (name.empty() || !json["targetLink"].exists())
      return MissingFieldsError("operation", "name and targetLink");
    if (path.cluster.empty()) return absl::OkStatus();
    v1::Record record = path.NewRecord(kOperation, v1::Record::CATEGORY_SUPPORTING, name,
                                       absl::StrCat(path.ClusterUid(), "/operations/", name));
    if (!path.pool.empty()) SetOwner(kNodePool, path.pool, path.PoolUid(), record);
    record.set_alias(ClusterKeyOf(record));
    record.set_created(json["startTime"].Seconds());

    Operation operation;
    operation.set_type(json["operationType"].String());
    operation.set_status(json["status"].String());
    operation.set_pool(path.pool);
    operation.set_end(json["endTime"].Seconds());
    operation.set_detail(Excerpt(json["detail"].String()));
    const Json message =
        json["error"]["message"].exists() ? json["error"]["message"] : json["statusMessage"];
    if (json["error"].exists() || !message.String().empty())
      operation.set_error(Excerpt(message.String()));
    ReadProgress(json["progress"], operation);
    AddRecord(std::move(record), operation);
    return absl::OkStatus();
  }

  ResourcePath PathFor(const Json& link) const {
    ResourcePath path = ResourcePath::Of(link);
    if (!project_.empty()) path.project = project_;
    return path;
  }

  CloudReply reply;

 private:
  // The metric names are not a stable API, so the values are only displayed, and are capped at the
  // total.
  static void ReadProgress(const Json& progress, Operation& operation) {
    std::map<std::string, int32_t> metrics;
    for (const Json& metric : progress["metrics"].Items()) {
      metrics[metric["name"].String()] =
          static_cast<int32_t>(std::clamp<int64_t>(metric["intValue"].Int(), 0, 1'000'000));
    }
    operation.set_nodes_total(metrics["NODES_TOTAL"]);
    operation.set_nodes_complete(std::min(metrics["NODES_COMPLETE"], operation.nodes_total()));
    operation.set_nodes_failed(std::min(metrics["NODES_FAILED"], operation.nodes_total()));
    operation.set_delayed_by_budget(metrics["NODE_PDB_DELAY_SECONDS"] > 0);
  }

  static absl::Status MissingFieldsError(absl::string_view what, absl::string_view fields) {
    return InvalidArgument(
        "a GKE ", what, " needs its ", fields,
        "; check that the file is not truncated or filtered by a --format projection");
  }

  void AddRecord(v1::Record record, const google::protobuf::MessageLite& payload) {
    FinishRecord(parser_, payload, record);
    reply.records.push_back(std::move(record));
  }

  JsonParser& parser_;
  const std::string& project_;
};

absl::Status ReadAny(Reader& reader, const Json& value) {
  const auto has = [&value](absl::string_view key) { return value[key].exists(); };
  if (has("operationType")) return reader.ReadOperation(value);
  if (has("currentMasterVersion") || has("initialClusterVersion") ||
      (has("name") && has("nodePools")))
    return reader.ReadCluster(value);
  if (has("name") && has("version") && has("status"))
    return reader.ReadPool(value, reader.PathFor(value["selfLink"]));
  if (value["error"].IsObject())
    return InvalidArgument("this is an error from the API: ",
                           Excerpt(value["error"]["message"].String()));
  // Server config and upgrade info responses do not identify a cluster, so they are ignored.
  if (has("validMasterVersions") || has("autoUpgradeStatus")) return absl::OkStatus();

  // An empty list is "{}".
  const bool is_list = value.Fields().empty() || has("clusters") || has("nodePools") ||
                       has("operations") || has("missingZones");
  if (!is_list || has("apiVersion") || has("contexts"))
    return absl::NotFoundError("this is not a GKE API response");
  for (const char* key : {"clusters", "nodePools", "operations", "missingZones"}) {
    if (has(key) && !value[key].IsArray()) return InvalidArgument(key, " is not a list");
  }
  for (const Json& item : value["clusters"].Items()) RETURN_IF_ERROR(reader.ReadCluster(item));
  for (const Json& item : value["nodePools"].Items())
    RETURN_IF_ERROR(reader.ReadPool(item, reader.PathFor(item["selfLink"])));
  for (const Json& item : value["operations"].Items()) RETURN_IF_ERROR(reader.ReadOperation(item));
  for (const Json& zone : value["missingZones"].Items())
    reader.reply.missing_locations.push_back(zone.String());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<CloudReply> ReadReply(JsonParser& parser, const Json& value,
                                     const std::string& project) {
  parser.TakeMismatch();
  Reader reader(parser, project);
  RETURN_IF_ERROR(ReadAny(reader, value));
  return std::move(reader.reply);
}

UpgradeInfo ReadUpgradeInfo(const Json& reply) {
  UpgradeInfo info;
  info.set_fetched(true);
  for (const Json& reason : reply["pausedReason"].Items()) info.add_paused_reasons(reason.String());
  for (const Json& status : reply["autoUpgradeStatus"].Items()) {
    if (status.String() == "MINOR_UPGRADE_PAUSED") info.set_only_minor_paused(true);
    if (status.String() != "UPGRADE_PAUSED") continue;
    info.clear_only_minor_paused();
    break;
  }
  info.set_target_version(
      reply[reply["minorTargetVersion"].exists() ? "minorTargetVersion" : "patchTargetVersion"]
          .String());
  for (const Json& item : reply["upgradeDetails"].Items()) {
    UpgradeInfo::Upgrade& upgrade = *info.add_upgrades();
    upgrade.set_state(item["state"].String());
    upgrade.set_manual(item["startType"].String() == "MANUAL");
    upgrade.set_start(item["startTime"].Seconds());
    upgrade.set_end(item["endTime"].Seconds());
    upgrade.set_from(item["initialVersion"].String());
    upgrade.set_to(item["targetVersion"].String());
  }
  std::stable_sort(info.mutable_upgrades()->pointer_begin(), info.mutable_upgrades()->pointer_end(),
                   [](const auto* a, const auto* b) { return a->start() < b->start(); });
  return info;
}

std::optional<SupportPeriod> ReadSupportPeriod(const Json& reply, const Cluster& cluster) {
  SupportPeriod period;
  period.set_version(nodes::MinorOf(cluster.master_version()));
  period.set_standard_end(SupportEnd(reply["endOfStandardSupportTimestamp"]));
  period.set_extended_end(SupportEnd(reply["endOfExtendedSupportTimestamp"]));
  if (period.standard_end() == 0) return std::nullopt;
  // The reply does not name its version, and the control plane may have changed since the listing.
  for (const Json& upgrade : reply["upgradeDetails"].Items()) {
    if (upgrade["state"].String() == "RUNNING") return std::nullopt;
  }
  const std::string patch = reply["patchTargetVersion"].String();
  if (patch.empty() ? cluster.status() != "RUNNING" : nodes::MinorOf(patch) != period.version())
    return std::nullopt;
  return period;
}

}  // namespace rollcall::gke
