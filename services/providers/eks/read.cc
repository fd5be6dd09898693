#include "services/providers/eks/read.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/providers/common/cloud_records.h"
#include "services/providers/common/metadata.h"

namespace rollcall::eks {
namespace {

// The API and version 1 of the CLI give seconds since 1970, and version 2 gives text.
int64_t SecondsOf(const Json& time) {
  constexpr double kYear9999 = 253'370'764'800;
  double seconds = 0;
  const bool is_number =
      absl::SimpleAtod(time.String(), &seconds) && seconds >= 0 && seconds < kYear9999;
  return is_number ? static_cast<int64_t>(seconds) : time.Seconds();
}

std::string DescribeProblem(const Json& code, const Json& message, const Json& resources) {
  std::vector<std::string> names;
  for (const Json& resource : resources.Items()) names.push_back(resource.String());
  return Excerpt(absl::StrCat(code.String(), ": ", Excerpt(message.String(), 600),
                              names.empty() ? "" : " (" + JoinNames(names) + ")"));
}

template <typename Payload>
void ReadState(const Json& json, Payload& payload, v1::Record& record) {
  record.set_created(SecondsOf(json["createdAt"]));
  ReadLabels(json["tags"], record);
  payload.set_status(json["status"].String());
  payload.set_version(json["version"].String());
  for (const Json& issue : json["health"]["issues"].Items())
    payload.add_issues(DescribeProblem(issue["code"], issue["message"], issue["resourceIds"]));
}

absl::Status MissingFieldsError(absl::string_view what, absl::string_view fields) {
  return InvalidArgument("an EKS ", what, " needs its ", fields,
                         "; check that the file is not truncated or filtered by --query");
}

CloudPlace PlaceOf(const Arn& arn, const std::string& ns, const std::string& cluster) {
  return {ns.empty() ? arn.account + "-" + arn.region : ns, arn.region, cluster};
}

v1::Record NewUpdateRecord(const std::string& id) {
  v1::Record record =
      CloudPlace().NewRecord(kUpdate, v1::Record::CATEGORY_SUPPORTING, id, "updates/" + id);
  record.set_alias(std::string(kWithoutOwner));
  return record;
}

void ReadParam(const std::string& type, const Json& value, Update& update) {
  if (type == "ReleaseVersion" || type.starts_with("LaunchTemplate")) update.set_of_group(true);
  if (type == "Version") return update.set_version(value.String());
  if (type == "PlatformVersion") return update.set_platform_version(value.String());
  if (type == "ReleaseVersion") return update.set_release_version(value.String());
  if (type == "LaunchTemplateVersion") return update.set_template_version(value.String());
  if (type == "MinSize") return update.set_min_size(value.Count());
  if (type == "MaxSize") return update.set_max_size(value.Count());
  if (type == "DesiredSize") return update.set_desired_size(value.Count());
  if (type != "LaunchTemplateName") update.set_has_other_params(true);
}

absl::StatusOr<v1::Record> ReadNameList(JsonParser& parser, const Json& reply,
                                        absl::string_view key, const Json& names) {
  parser.TakeMismatch();
  if (!reply["nextToken"].String().empty() || !reply["NextToken"].String().empty())
    return InvalidArgument("this is one page of a longer list; save it without --max-items");
  NameList list;
  list.set_of_updates(key == "updateIds");
  for (const Json& name : names.Items())
    *(list.of_updates() ? list.add_updates() : list.add_node_groups()) = name.String();
  const std::string name = absl::StrCat(absl::Hex(StableHash(list.SerializeAsString())));
  v1::Record record =
      CloudPlace().NewRecord(kNameList, v1::Record::CATEGORY_SUPPORTING, name, "lists/" + name);
  FinishRecord(parser, list, record);
  return record;
}

// Returns NOT_FOUND unless `value` is what a reply has under `key`.
absl::StatusOr<v1::Record> ReadField(JsonParser& parser, const Json& reply, absl::string_view key,
                                     const Json& value) {
  if (key == "nodegroup" && value.IsObject()) return ReadNodeGroup(parser, value, "");
  if (key == "cluster" && value.IsObject()) return ReadCluster(parser, value, "");
  if (key == "update" && value.IsObject()) return ReadUpdate(parser, value);
  if ((key == "nodegroups" || key == "updateIds") && value.IsArray())
    return ReadNameList(parser, reply, key, value);
  return absl::NotFoundError("");
}

// With --query, the object has no wrapper.
absl::StatusOr<v1::Record> ReadUnwrapped(JsonParser& parser, const Json& value) {
  if (value["nodegroupName"].exists()) return ReadNodeGroup(parser, value, "");
  if (Arn::Parse(value["arn"].String()).value_or(Arn()).service == "eks")
    return ReadCluster(parser, value, "");
  if (value["id"].exists() && value["status"].exists() && value["params"].IsArray())
    return ReadUpdate(parser, value);
  return absl::NotFoundError("this is not an EKS API response");
}

}  // namespace

std::optional<Arn> Arn::Parse(absl::string_view text) {
  const std::vector<std::string> parts = absl::StrSplit(text, absl::MaxSplits(':', 5));
  if (parts.size() != 6 || parts[0] != "arn" || parts[4].empty()) return std::nullopt;
  return Arn{parts[2], parts[3], parts[4], parts[5]};
}

absl::StatusOr<v1::Record> ReadCluster(JsonParser& parser, const Json& json,
                                       const std::string& ns) {
  parser.TakeMismatch();
  const std::string name = json["name"].String();
  const std::optional<Arn> arn = Arn::Parse(json["arn"].String());
  if (name.empty() || !arn || arn->region.empty())
    return MissingFieldsError("cluster", "name and arn");
  // Only its creation time tells a cluster from an earlier one with the same name.
  const std::string uid =
      json["arn"].String() + kUidSuffixMark + absl::StrCat(SecondsOf(json["createdAt"]));
  v1::Record record =
      PlaceOf(*arn, ns, name).NewRecord(kCluster, v1::Record::CATEGORY_CLUSTER, name, uid);
  Cluster cluster;
  ReadState(json, cluster, record);
  cluster.set_auto_mode(json["computeConfig"]["enabled"].Bool());
  cluster.set_endpoint(json["endpoint"].String());
  cluster.set_issuer(json["identity"]["oidc"]["issuer"].String());
  FinishRecord(parser, cluster, record);
  return record;
}

absl::StatusOr<v1::Record> ReadNodeGroup(JsonParser& parser, const Json& json,
                                         const std::string& ns) {
  parser.TakeMismatch();
  const std::string name = json["nodegroupName"].String();
  const std::string cluster = json["clusterName"].String();
  const std::string uid = json["nodegroupArn"].String();  // Ends with a UUID.
  const std::optional<Arn> arn = Arn::Parse(uid);
  if (name.empty() || cluster.empty() || !arn || arn->region.empty())
    return MissingFieldsError("node group", "nodegroupName, clusterName and nodegroupArn");
  v1::Record record =
      PlaceOf(*arn, ns, cluster).NewRecord(kNodeGroup, v1::Record::CATEGORY_POOL, name, uid);
  NodeGroup group;
  ReadState(json, group, record);
  group.set_custom_image(json["amiType"].String() == "CUSTOM");
  group.set_amazon_linux(json["amiType"].String().starts_with("AL2"));
  group.set_release_version(json["releaseVersion"].String());
  group.set_template_id(json["launchTemplate"]["id"].String());
  group.set_template_version(json["launchTemplate"]["version"].String());
  const Json scaling = json["scalingConfig"];
  group.set_min_size(scaling["minSize"].Count());
  group.set_max_size(scaling["maxSize"].Count());
  group.set_desired_size(scaling["desiredSize"].Count());
  if (const std::vector<Json> types = json["instanceTypes"].Items(); types.size() == 1)
    group.set_instance_type(types[0].String());
  FinishRecord(parser, group, record);
  if (!scaling["desiredSize"].exists())
    MarkMalformed("it has no scalingConfig.desiredSize", record);
  return record;
}

absl::StatusOr<v1::Record> ReadUpdate(JsonParser& parser, const Json& json) {
  parser.TakeMismatch();
  if (json["id"].String().empty()) return MissingFieldsError("update", "id");
  v1::Record record = NewUpdateRecord(json["id"].String());
  record.set_created(SecondsOf(json["createdAt"]));
  Update update;
  update.set_type(json["type"].String());
  update.set_status(json["status"].String());
  update.set_of_group(update.type() == "ConfigUpdate");
  for (const Json& param : json["params"].Items())
    ReadParam(param["type"].String(), param["value"], update);
  for (const Json& error : json["errors"].Items()) {
    update.add_errors(
        DescribeProblem(error["errorCode"], error["errorMessage"], error["resourceIds"]));
    const std::string code = error["errorCode"].String();
    if (code == "PodEvictionFailure" || code == "NodeCreationFailure") update.set_of_group(true);
    for (const Json& resource : error["resourceIds"].Items())
      update.add_resources(resource.String());
  }
  if (const Json reason = json["cancellation"]["reason"]; reason.exists())
    update.add_errors(Excerpt(reason.String()));
  FinishRecord(parser, update, record);
  return record;
}

v1::Record RefusedUpdates(const std::string& refusal) {
  v1::Record record = NewUpdateRecord("all");
  Update update;
  update.set_refusal(Excerpt(refusal));
  record.set_payload(update.SerializeAsString());
  return record;
}

v1::Record PlaceUpdate(v1::Record update, const v1::Record& owner) {
  update.clear_alias();
  update.set_uid(owner.uid() + "/" + update.uid());
  update.set_namespace_(owner.namespace_());
  update.set_location(owner.location());
  update.set_cluster(owner.cluster());
  SetOwner(KindOf(owner), owner.name(), owner.uid(), update);
  return update;
}

std::vector<SupportPeriod> ReadSupportPeriods(const Json& page) {
  std::vector<SupportPeriod> periods;
  for (const Json& item : page["clusterVersions"].Items()) {
    SupportPeriod period;
    period.set_version(item["clusterVersion"].String());
    period.set_standard_end(SecondsOf(item["endOfStandardSupportDate"]));
    period.set_extended_end(SecondsOf(item["endOfExtendedSupportDate"]));
    if (!period.version().empty() && period.standard_end() > 0)
      periods.push_back(std::move(period));
  }
  return periods;
}

absl::StatusOr<CloudReply> ReadReply(JsonParser& parser, const Json& value) {
  // YAML outputs that were appended to one file read as a single object.
  CloudReply reply;
  for (const auto& [key, field] : value.Fields()) {
    absl::StatusOr<v1::Record> record = ReadField(parser, value, key, field);
    if (absl::IsNotFound(record.status())) continue;
    ASSIGN_OR_RETURN(reply.records.emplace_back(), std::move(record));
  }
  if (!reply.records.empty()) return reply;

  // These replies say nothing about a rollout. GKE's "clusters" are objects.
  const std::vector<Json> names = value["clusters"].Items();
  if ((!names.empty() && names[0].IsString()) || value["clusterVersions"].IsArray() ||
      value["insights"].IsArray())
    return CloudReply();
  ASSIGN_OR_RETURN(v1::Record record, ReadUnwrapped(parser, value));
  return CloudReply{{std::move(record)}};
}

}  // namespace rollcall::eks
