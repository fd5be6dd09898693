#include "services/providers/aks/read.h"

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <absl/time/civil_time.h>

#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/providers/common/cloud_records.h"
#include "services/providers/common/metadata.h"

namespace rollcall::aks {
namespace {

// `az` merges `properties` into the object, and changes the case of acronyms.
Json FieldOf(const Json& object, absl::string_view key) {
  for (const Json& holder : {object["properties"], object}) {
    for (const auto& [name, value] : holder.Fields()) {
      if (absl::EqualsIgnoreCase(name, key)) return value;
    }
  }
  return {};
}

bool Is(const Json& value, absl::string_view word) {
  return absl::EqualsIgnoreCase(value.String(), word);
}

std::string Lowered(absl::string_view text) { return absl::AsciiStrToLower(text); }

// The requested version may be an alias, such as "1.32". The current one is always whole.
std::string VersionOf(const Json& object, absl::string_view current, absl::string_view requested) {
  const std::string version = FieldOf(object, current).String();
  return version.empty() ? FieldOf(object, requested).String() : version;
}

State ReadState(const Json& object) {
  State state;
  state.set_provisioning(FieldOf(object, "provisioningState").String());
  state.set_stopped(Is(FieldOf(object, "powerState")["code"], "Stopped"));
  const Json error = FieldOf(object, "status")["provisioningError"];
  std::vector<Json> errors = error["details"].Items();
  errors.insert(errors.begin(), error);
  for (const Json& each : errors) {
    if (each["code"].exists() || each["message"].exists())
      state.add_errors(
          Excerpt(absl::StrCat(each["code"].String(), ": ", each["message"].String())));
  }
  return state;
}

CloudPlace PlaceOf(const ResourceId& id) {
  return {id.subscription, id.resource_group, id.cluster};
}

v1::Record ReadPool(JsonParser& parser, const Json& json, const ResourceId& id,
                    const std::string& cluster_uid) {
  const std::string name = id.child.empty() ? json["name"].String() : id.child;
  v1::Record record = PlaceOf(id).NewRecord(kNodePool, v1::Record::CATEGORY_POOL, name,
                                            cluster_uid + "/agentpools/" + Lowered(name));
  SetOwner(kCluster, id.cluster, cluster_uid, record);
  ReadLabels(FieldOf(json, "tags"), record);

  NodePool pool;
  *pool.mutable_state() = ReadState(json);
  pool.set_version(VersionOf(json, "currentOrchestratorVersion", "orchestratorVersion"));
  pool.set_image(FieldOf(json, "nodeImageVersion").String());
  // A pool of separate virtual machines has a count for each size instead.
  int64_t count = FieldOf(json, "count").Count();
  if (count == 0) {
    for (const Json& size : FieldOf(json, "virtualMachineNodesStatus").Items())
      count += size["count"].Count();
  }
  pool.set_count(static_cast<int32_t>(std::min<int64_t>(count, 10'000'000)));
  pool.set_autoscaled(FieldOf(json, "enableAutoScaling").Bool());
  pool.set_min_count(FieldOf(json, "minCount").Count());
  pool.set_max_count(FieldOf(json, "maxCount").Count());
  pool.set_vm_size(FieldOf(json, "vmSize").String());
  pool.set_deallocates(Is(FieldOf(json, "scaleDownMode"), "Deallocate"));
  pool.set_spot(Is(FieldOf(json, "scaleSetPriority"), "Spot"));
  pool.set_auto_provisioned(Is(FieldOf(json, "mode"), "Machines"));
  const Json settings = FieldOf(json, "upgradeSettings");
  const Json drain = settings["drainTimeoutInMinutes"];
  pool.set_minutes_per_node((drain.exists() ? drain.Count() : 30) +
                            settings["nodeSoakDurationInMinutes"].Count());
  pool.set_blue_green(Is(FieldOf(json, "upgradeStrategy"), "BlueGreen"));
  FinishRecord(parser, pool, record);
  if (name.empty()) MarkMalformed("it has no name", record);
  return record;
}

void ReadCluster(JsonParser& parser, const Json& json, const ResourceId& id,
                 std::vector<v1::Record>& records) {
  // Only this tells a cluster, and so its pools, from an earlier one with the same name.
  const std::string instance = FieldOf(json, "resourceUID").String();
  const std::string uid =
      id.ClusterPath(Lowered) + (instance.empty() ? "" : kUidSuffixMark + instance);
  v1::Record record =
      PlaceOf(id).NewRecord(kCluster, v1::Record::CATEGORY_CLUSTER, id.cluster, uid);
  ReadLabels(json["tags"], record);

  Cluster cluster;
  *cluster.mutable_state() = ReadState(json);
  cluster.set_version(VersionOf(json, "currentKubernetesVersion", "kubernetesVersion"));
  if (const Json channel = FieldOf(json, "autoUpgradeProfile")["upgradeChannel"];
      !Is(channel, "none"))
    cluster.set_channel(Lowered(channel.String()));
  cluster.set_auto_provisioning(Is(FieldOf(json, "nodeProvisioningProfile")["mode"], "Auto"));
  cluster.set_node_resource_group(Lowered(FieldOf(json, "nodeResourceGroup").String()));
  for (const char* key : {"fqdn", "privateFQDN", "azurePortalFQDN"}) {
    if (const Json host = FieldOf(json, key); host.exists()) cluster.add_hosts(host.String());
  }
  cluster.set_issuer(FieldOf(FieldOf(json, "oidcIssuerProfile"), "issuerURL").String());
  const std::vector<Json> pools = FieldOf(json, "agentPoolProfiles").Items();
  FinishRecord(parser, cluster, record);
  records.push_back(std::move(record));
  for (const Json& pool : pools) records.push_back(ReadPool(parser, pool, id, uid));
}

// Returns the position of `value` among `words`, or -1.
int IndexOf(const Json& value, std::initializer_list<absl::string_view> words) {
  const auto found =
      absl::c_find_if(words, [&value](absl::string_view word) { return Is(value, word); });
  return found == words.end() ? -1 : static_cast<int>(found - words.begin());
}

// Parses "09:00" or "-08:00".
std::optional<int> MinutesOf(const Json& value) {
  const std::string text = value.String();
  const std::pair<absl::string_view, absl::string_view> parts = absl::StrSplit(text, ':');
  int hours = 0;
  int minutes = 0;
  if (!absl::SimpleAtoi(parts.first, &hours) || !absl::SimpleAtoi(parts.second, &minutes) ||
      hours < -23 || hours > 23 || minutes < 0 || minutes > 59)
    return std::nullopt;
  return hours * 60 + (text.starts_with('-') ? -minutes : minutes);
}

int64_t DayNumberOf(const Json& date) {
  absl::CivilDay day;
  return absl::ParseCivilTime(date.String().substr(0, 10), &day) ? day - absl::CivilDay() : 0;
}

Schedule ReadSchedule(const Json& window) {
  struct Form {
    Schedule::Period period;
    const char* key;
    const char* interval;
  };
  static constexpr Form kForms[] = {
      {Schedule::PERIOD_DAILY, "daily", "intervalDays"},
      {Schedule::PERIOD_WEEKLY, "weekly", "intervalWeeks"},
      {Schedule::PERIOD_ABSOLUTE_MONTHLY, "absoluteMonthly", "intervalMonths"},
      {Schedule::PERIOD_RELATIVE_MONTHLY, "relativeMonthly", "intervalMonths"}};
  Schedule schedule;
  const std::optional<int> start = MinutesOf(window["startTime"]);
  for (const Form& form : kForms) {
    const Json rule = window["schedule"][form.key];
    if (!rule.exists() || !start) continue;
    schedule.set_period(form.period);
    schedule.set_interval(rule[form.interval].Count());
    schedule.set_day_of_week(
        IndexOf(rule["dayOfWeek"],
                {"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"}));
    schedule.set_day_of_month(rule["dayOfMonth"].Count());
    schedule.set_week_index(
        IndexOf(rule["weekIndex"], {"First", "Second", "Third", "Fourth", "Last"}));
  }
  schedule.set_first_day(DayNumberOf(window["startDate"]));
  schedule.set_start_minute(start.value_or(0));
  schedule.set_hours(std::min(window["durationHours"].Count(), 24));
  schedule.set_utc_offset_minutes(MinutesOf(window["utcOffset"]).value_or(0));
  for (const Json& dates : window["notAllowedDates"].Items()) {
    Schedule::Span& span = *schedule.add_not_allowed();
    span.set_first_day(DayNumberOf(dates["start"]));
    span.set_last_day(DayNumberOf(dates["end"]));
  }
  return schedule;
}

}  // namespace

std::optional<ResourceId> ResourceId::Parse(absl::string_view text) {
  std::vector<std::string> parts = absl::StrSplit(text, '/', absl::SkipEmpty());
  if (parts.size() < 8 || parts.size() % 2 != 0 ||
      Lowered(absl::StrCat(parts[0], " ", parts[2], " ", parts[4], " ", parts[5], " ", parts[6])) !=
          "subscriptions resourcegroups providers microsoft.containerservice managedclusters")
    return std::nullopt;
  const bool is_deeper = parts.size() > 10;
  parts.resize(10);
  return ResourceId{Lowered(parts[1]), Lowered(parts[3]), parts[7],
                    Lowered(parts[8]), parts[9],          is_deeper};
}

std::string ResourceId::ClusterPath(std::string (*escape)(absl::string_view)) const {
  return absl::StrCat("/subscriptions/", escape(subscription), "/", escape("resourceGroups"), "/",
                      escape(resource_group), "/providers/", escape("Microsoft.ContainerService"),
                      "/", escape("managedClusters"), "/", escape(cluster));
}

absl::Status ReadResource(JsonParser& parser, const Json& value, std::vector<v1::Record>& records) {
  parser.TakeMismatch();
  const std::optional<ResourceId> id = ResourceId::Parse(value["id"].String());
  if (!id) {
    if (!FieldOf(value, "agentPoolProfiles").exists() &&
        !FieldOf(value, "orchestratorVersion").exists())
      return absl::NotFoundError("this is not an AKS resource");
    return InvalidArgument(
        "an AKS cluster or pool needs its id; check that the file is not "
        "truncated or filtered by --query");
  }
  if (id->child.empty()) {
    ReadCluster(parser, value, *id, records);
  } else if (id->child_type == "agentpools" && !id->is_deeper) {
    records.push_back(ReadPool(parser, value, *id, id->ClusterPath(Lowered)));
  } else if (Lowered(id->child) == "aksmanagedautoupgradeschedule") {
    // The other maintenance configurations are for node images and for AKS's own releases.
    v1::Record record = PlaceOf(*id).NewRecord(kSchedule, v1::Record::CATEGORY_SUPPORTING,
                                               id->cluster, id->ClusterPath(Lowered) + "/schedule");
    FinishRecord(parser, ReadSchedule(FieldOf(value, "maintenanceWindow")), record);
    records.push_back(std::move(record));
  }
  return absl::OkStatus();
}

absl::StatusOr<CloudReply> ReadReply(JsonParser& parser, const Json& value) {
  CloudReply reply;
  const Json list = value["value"];
  for (const Json& item : list.IsArray() ? list.Items() : std::vector{value})
    RETURN_IF_ERROR(ReadResource(parser, item, reply.records));
  // A cluster has all its pools in it, so a further page of pools hides nothing.
  if (!value["nextLink"].String().empty() && !reply.records.empty() &&
      KindOf(reply.records[0]) == kCluster)
    return InvalidArgument("this is one page of a longer list; save it with 'az aks list'");
  return reply;
}

}  // namespace rollcall::aks
