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
}

bool Providers::OwnsNode(View& view, const Object& node) const {
  return absl::c_any_of(providers_,
                        [&](const auto& provider) { return provider->OwnsNode(view, node); });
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
  if (!info || info->name != kind || !info->in_kubernetes()) return std::nullopt;

  parser.TakeMismatch();
  v1::Record record = ReadMetadata(object, *info);
  record.set_version(std::string(version));
  if (!info->CanRead(version)) {
    record.set_problem(UnsupportedVersion(*info, version));
    record.set_problem_kind(v1::Record::PROBLEM_KIND_UNSUPPORTED_VERSION);
    return ReadResult{std::move(record)};
  }
  const Provider* provider = ProviderThatKeeps(info->kind(), object);
  if (provider == nullptr) return ReadResult{std::move(record), /*wanted=*/false};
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
  MarkMalformed(Excerpt(parser.TakeMismatch()), record);
  if (record.ByteSizeLong() > kMaxRecordBytes) {
    record.clear_labels();
    record.clear_annotations();
    record.clear_payload();
    MarkMalformed("the fields that Rollcall reads are over 2 MiB", record);
  }
  return ReadResult{std::move(record)};
}

}  // namespace rollcall
