#include "services/providers/common/providers.h"

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/providers/common/metadata.h"

namespace rollcall {
namespace {

std::vector<std::string> NamesOf(const KindInfo& info) {
  std::vector<std::string> names = {absl::AsciiStrToLower(info.name), info.plural};
  names.insert(names.end(), info.short_names.begin(), info.short_names.end());
  return names;
}

// `mismatch` describes a field of the wrong type, if there was one.
void Finish(const std::string& mismatch, v1::Record& record) {
  MarkMalformed(Excerpt(mismatch), record);
  if (record.ByteSizeLong() <= kMaxRecordBytes) return;
  record.clear_labels();
  record.clear_annotations();
  record.clear_payload();
  MarkMalformed("the fields that Rollcall reads are over 2 MiB", record);
}

// Like kubectl, also accepts a prefix of the group, or the group preceded by a version.
bool GroupMatches(absl::string_view text, const KindInfo& info) {
  if (text.empty() || text == info.group || absl::StartsWith(info.group, absl::StrCat(text, "."))) {
    return true;
  }
  return absl::c_any_of(info.versions, [&](const std::string& version) {
    return text == absl::StrCat(version, ".", info.group);
  });
}

}  // namespace

Providers::Providers(std::vector<std::unique_ptr<Provider>> providers)
    : providers_(std::move(providers)), codes_(codes::Shared().begin(), codes::Shared().end()) {
  for (const auto& provider : providers_) {
    for (KindInfo& info : provider->Kinds()) kinds_.push_back({provider.get(), std::move(info)});
    for (const Code* code : provider->Codes()) codes_.push_back(code);
    for (std::string& key : provider->NodeAnnotations()) node_annotations_.insert(std::move(key));
    absl::c_move(provider->NodePoolLabels(), std::back_inserter(node_pool_labels_));
    if (std::string command = provider->CloudReplyCommand(); !command.empty())
      cloud_reply_commands_.push_back(std::move(command));
  }
  for (const Entry& entry : kinds_) {
    if (entry.info.is_managed_cluster()) managers_.insert(entry.provider);
  }
}

const Object* Providers::FindOwnerOfNode(const Source& manager, const Object& node) const {
  for (const auto& provider : providers_) {
    if (const Object* owner = provider->FindOwnerOfNode(manager, node)) return owner;
  }
  return nullptr;
}

bool Providers::OwnsNode(View& view, const Object& node) const {
  return absl::c_any_of(providers_,
                        [&](const auto& provider) { return provider->OwnsNode(view, node); });
}

std::optional<workloads::Replicas> Providers::ReplicasOf(const Object& object) const {
  if (!absl::c_linear_search(workloads::kWorkloadKinds, KindOf(object.record())))
    return std::nullopt;
  return ProviderOf(object.record())->ReplicasOf(object);
}

std::vector<LinkKey> Providers::LinkKeys(const Object& object) const {
  std::vector<LinkKey> keys;
  const bool is_node = object->category() == v1::Record::CATEGORY_NODE;
  const Provider* own = is_node ? nullptr : ProviderOf(KindOf(object.record()));
  for (const auto& provider : providers_) {
    if (is_node || provider.get() == own)
      absl::c_move(provider->LinkKeys(object), std::back_inserter(keys));
  }
  return keys;
}

void Providers::Summarize(const Source& source, v1::Source& summary) const {
  for (const auto& provider : providers_) provider->Summarize(source, summary);
}

const Provider* Providers::ProviderOf(Kind kind) const {
  for (const Entry& entry : kinds_) {
    if (entry.info.kind() == kind) return entry.provider;
  }
  if (kind.group.empty()) return nullptr;
  for (const auto& provider : providers_) {
    if (provider->MatchKind(kind)) return provider.get();
  }
  return nullptr;
}

const Provider* Providers::ProviderOf(const v1::Record& record) const {
  if (!record.declared()) return ProviderOf(KindOf(record));
  for (const auto& provider : providers_) {
    if (provider->HandlesDeclaredRecords()) return provider.get();
  }
  return nullptr;
}

const Provider* Providers::ProviderThatKeeps(Kind kind, const Json& object) const {
  for (const Entry& entry : kinds_) {
    if (entry.info.kind() == kind && entry.provider->ShouldKeep(kind, object))
      return entry.provider;
  }
  const Provider* provider = ProviderOf(kind);
  return provider != nullptr && provider->ShouldKeep(kind, object) ? provider : nullptr;
}

std::optional<KindInfo> Providers::Describe(Kind kind) const {
  for (const Entry& entry : kinds_) {
    if (entry.info.kind() == kind) return entry.info;
  }
  const Provider* provider = ProviderOf(kind);
  return provider != nullptr ? provider->MatchKind(kind) : std::nullopt;
}

absl::StatusOr<std::vector<KindInfo>> Providers::ResolveKind(absl::string_view text,
                                                             absl::string_view group) const {
  if (text.empty()) return InvalidArgument("a target needs a kind, such as machinedeployment");
  const std::pair<std::string, std::string> typed =
      absl::StrSplit(absl::AsciiStrToLower(text), absl::MaxSplits('.', 1));
  const std::string& name = typed.first;

  std::vector<KindInfo> found;
  std::vector<std::string> known;
  for (const auto& [provider, info] : kinds_) {
    if (!info.is_target) continue;
    if (std::string lower = absl::AsciiStrToLower(info.name); !absl::c_linear_search(known, lower))
      known.push_back(std::move(lower));
    if (absl::c_linear_search(NamesOf(info), name) && GroupMatches(typed.second, info) &&
        GroupMatches(group, info)) {
      found.push_back(info);
    }
  }
  for (const auto& provider : providers_) {
    if (!found.empty()) break;
    auto info = provider->MatchKind({group.empty() ? typed.second : group, name});
    if (info && info->is_target) found.push_back(*std::move(info));
  }
  absl::c_stable_sort(found, [](const auto& a, const auto& b) { return a.declared < b.declared; });
  if (!found.empty()) return found;

  const std::vector<std::string> similar = SimilarNames(name, known);
  if (similar.empty() || similar[0] == name) {
    return InvalidArgument("'", text, group.empty() ? "" : ".", group,
                           "' is not a kind that Rollcall supports; use one of ",
                           absl::StrJoin(known, ", "));
  }
  return InvalidArgument("'", text, "' is not a kind that Rollcall supports; did you mean ",
                         similar[0], "?");
}

std::vector<KindInfo> Providers::AssumeDeclared(absl::string_view text,
                                                absl::string_view group) const {
  const std::pair<std::string, std::string> typed =
      absl::StrSplit(absl::AsciiStrToLower(text), absl::MaxSplits('.', 1));
  const std::string its_group(group.empty() ? typed.second : group);
  const auto is_known = [&](const Entry& entry) {
    return absl::c_linear_search(NamesOf(entry.info), typed.first) &&
           GroupMatches(its_group, entry.info);
  };
  if (typed.first.empty() || absl::c_any_of(kinds_, is_known)) return {};
  std::vector<KindInfo> kinds;
  for (const absl::string_view plural_ending : {"", "s", "es", "ies"}) {
    absl::string_view name = typed.first;
    if (!absl::ConsumeSuffix(&name, plural_ending) || name.empty()) continue;
    if (!its_group.empty() && ProviderOf(Kind{its_group, name}) != nullptr) return {};
    kinds.push_back({.group = its_group,
                     .name = absl::StrCat(name, plural_ending == "ies" ? "y" : ""),
                     .category = v1::Record::CATEGORY_POOL,
                     .declared = true});
  }
  return kinds;
}

absl::StatusOr<CloudReply> Providers::ReadCloudReply(JsonParser& parser, const Json& value) const {
  for (const auto& provider : providers_) {
    absl::StatusOr<CloudReply> reply = provider->ReadCloudReply(parser, value);
    if (!absl::IsNotFound(reply.status())) return reply;
  }
  return absl::NotFoundError("no provider recognizes this value");
}

std::optional<Providers::ReadResult> Providers::Read(JsonParser& parser, const Json& object,
                                                     absl::string_view api_version,
                                                     absl::string_view kind) const {
  const auto [group, version] = SplitApiVersion(api_version);
  const std::optional<KindInfo> info = Describe({group, kind});
  if (!info || info->name != kind || !info->in_kubernetes() || info->kind() == kFleetCluster)
    return std::nullopt;

  parser.TakeMismatch();
  v1::Record record = ReadMetadata(object, *info);
  record.set_version(std::string(version));
  if (!info->CanRead(version)) {
    record.set_problem(UnsupportedVersion(*info, version));
    record.set_problem_kind(v1::Record::PROBLEM_KIND_UNSUPPORTED_VERSION);
    return ReadResult{std::move(record)};
  }
  const std::string metadata_mismatch = parser.TakeMismatch();
  std::vector<v1::Record> derived;
  for (const auto& each : providers_)
    absl::c_move(each->Derive(object, record), std::back_inserter(derived));
  const std::string derived_mismatch = parser.TakeMismatch();
  for (v1::Record& each : derived)
    Finish(metadata_mismatch.empty() ? derived_mismatch : metadata_mismatch, each);

  const Provider* provider = ProviderThatKeeps(info->kind(), object);
  if (provider == nullptr)
    return ReadResult{std::move(record), /*wanted=*/false, std::move(derived)};
  record.set_reader_version(info->reader_version);
  provider->Read(object, record);
  if (info->category == v1::Record::CATEGORY_NODE) {
    const Json annotations = object["metadata"]["annotations"];
    for (const std::string& key : node_annotations_) {
      if (!annotations[key].exists()) continue;
      v1::Record::Pair& pair = *record.add_annotations();
      pair.set_key(key);
      pair.set_value(Excerpt(annotations[key].String()));
    }
  }
  if (info->category == v1::Record::CATEGORY_NODE ||
      info->category == v1::Record::CATEGORY_MACHINE) {
    for (const auto& each : providers_) each->AddPoolKeys(object, record);
  }
  const std::string mismatch = parser.TakeMismatch();
  Finish(metadata_mismatch.empty() ? mismatch : metadata_mismatch, record);
  return ReadResult{std::move(record), /*wanted=*/true, std::move(derived)};
}

}  // namespace rollcall
