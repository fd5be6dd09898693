#include "services/collector/files/recording.h"

#include <algorithm>
#include <map>
#include <set>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/providers/common/workload.h"

namespace rollcall {
namespace {

// About ten times etcd's limit for one object.
constexpr size_t kMaxObjectBytes = size_t{16} << 20U;

// An event as read from the file, before it is compared with earlier events.
struct RawEvent {
  std::optional<absl::Time> time;
  std::optional<v1::Record> record;
  bool from_watch = false;
  bool deleted = false;
  bool modified = false;
  bool wanted = true;
  uint64_t version = 0;  // The resourceVersion or Provider::Precedence(); 0 if there is none.
  std::vector<std::string> missing_locations;
  std::vector<v1::Record> watched;
  std::vector<v1::Record> derived;
  // Where it is, for errors.
  const Document* document = nullptr;
  std::optional<size_t> item;

  std::string Origin() const { return item ? document->OriginOfItem(*item) : document->Origin(); }
};

// A cloud's resource can have a kind too.
bool LooksLikeKubernetes(const Json& value) {
  return !value["kind"].String().empty() && (value["apiVersion"].exists() || !value["id"].exists());
}

class Reader {
 public:
  Reader(const Providers& providers, Recording& recording)
      : providers_(providers), recording_(recording) {}

  absl::Status Read(const Document& document) {
    const absl::StatusOr<Json> json = parser_.Parse(document.json);
    may_contain_large_object_ = document.json.size() > kMaxObjectBytes;
    if (!json.ok()) return Annotate(document.OriginOfSyntaxError(), json.status());
    document_ = &document;
    item_.reset();
    const absl::Status status = ReadValue(*json, "", "");
    if (status.ok()) return status;
    return Annotate(item_ ? document.OriginOfItem(*item_) : document.Origin(), status);
  }

  // Fails if only some pages of a list were read.
  absl::Status CheckListsAreComplete() const {
    if (paged_lists_.empty()) return absl::OkStatus();
    return InvalidArgument(paged_lists_.begin()->second.origin,
                           ": this is one page of a longer list (metadata.continue is set), and "
                           "other pages are missing; save it with 'kubectl get -o yaml'");
  }

  std::vector<RawEvent> TakeEvents() { return std::move(events_); }

 private:
  // Items in a list of a built-in kind have no apiVersion or kind, so they inherit the list's.
  absl::Status ReadValue(const Json& value, const std::string& list_version,
                         const std::string& list_kind) {
    if (value.IsArray()) {
      const bool is_outermost = !item_;
      size_t index = 0;
      for (const Json& item : value.Items()) {
        if (is_outermost) item_ = index++;
        RETURN_IF_ERROR(ReadValue(item, list_version, list_kind));
      }
      return absl::OkStatus();
    }
    if (!value.IsObject()) return NotKubernetes();
    if (!item_) RETURN_IF_ERROR(CheckKeysAreUnique(value));
    if (value["rollcallExport"].exists()) return ReadExportHeader(value);
    if (value["revision"].exists() && value["object"]["source"].exists())
      return ReadExportedEntry(value);
    if (value["object"].IsObject() && value["type"].IsString()) return ReadWatchEvent(value);
    const std::string kind = value["kind"].String();
    if (kind == "Status")
      return InvalidArgument("this is an error from the API server: ",
                             Excerpt(value["message"].String()));
    if (absl::EndsWith(kind, "List") && !value["metadata"]["name"].exists()) {
      TrackPage(kind, value);
      if (!value["items"].exists()) return absl::OkStatus();
      return ReadValue(value["items"], value["apiVersion"].String(),
                       std::string(absl::StripSuffix(kind, "List")));
    }
    if (kind.empty() && value["items"].exists()) {
      // kubectl prints a list's kind after its items.
      return InvalidArgument(
          "this list has no kind, so the file is probably cut short; save it again");
    }
    if (list_kind.empty() && !LooksLikeKubernetes(value)) return ReadCloudReply(value);
    return ReadObject(value, list_version, list_kind, events_.emplace_back());
  }

  // Only the first of equal keys would be read.
  static absl::Status CheckKeysAreUnique(const Json& value) {
    absl::flat_hash_set<absl::string_view> keys;
    for (const auto& [key, field] : value.Fields()) {
      if (!keys.insert(key).second && (key == "items" || key == "kind" || key == "metadata"))
        return InvalidArgument("'", key, "' appears twice; put a line of --- between the objects");
    }
    return absl::OkStatus();
  }

  // The pages of one list share a resourceVersion. Each but the last says that more follow.
  void TrackPage(const std::string& kind, const Json& list) {
    const Json metadata = list["metadata"];
    const std::string key = absl::StrCat(kind, " ", metadata["resourceVersion"].String());
    const auto earlier = paged_lists_.find(key);
    const int64_t remaining = metadata["remainingItemCount"].Int();
    const bool continues = !metadata["continue"].String().empty();
    if (earlier == paged_lists_.end()) {
      if (continues) paged_lists_[key] = {document_->Origin(), remaining};
      return;
    }
    // With a selector, the API server does not count the remaining items.
    int64_t& expected = earlier->second.remaining;
    if (expected != 0 && expected != std::ssize(list["items"].Items()) + remaining) return;
    expected = remaining;
    if (!continues) paged_lists_.erase(earlier);
  }

  absl::Status ReadCloudReply(const Json& value) {
    absl::StatusOr<CloudReply> reply = providers_.ReadCloudReply(parser_, value);
    if (!reply.ok()) return absl::IsNotFound(reply.status()) ? NotKubernetes() : reply.status();
    for (v1::Record& record : reply->records) {
      const uint64_t precedence = providers_.ProviderOf(KindOf(record))->Precedence(record);
      events_.push_back({.record = std::move(record), .version = precedence});
    }
    if (!reply->missing_locations.empty())
      events_.push_back({.missing_locations = std::move(reply->missing_locations)});
    return absl::OkStatus();
  }

  // The header names the kinds that were watched, so that a kind with no objects counts as empty
  // instead of unknown.
  absl::Status ReadExportHeader(const Json& value) {
    if (value["rollcallExport"].Int() != kExportFormat)
      return InvalidArgument("this export is from a newer release; use a newer Rollcall");
    RawEvent& event = events_.emplace_back();
    for (const Json& kind : value["kinds"].Items()) {
      v1::Record& record = event.watched.emplace_back();
      record.set_group(kind["group"].String());
      record.set_kind(kind["kind"].String());
    }
    return ReadTime(value, event);
  }

  // Verdict and gap entries are informational, so only their times are read.
  absl::Status ReadExportedEntry(const Json& value) {
    RawEvent& event = events_.emplace_back(RawEvent{.from_watch = true});
    const std::string type = value["type"].String();
    event.deleted = type == "DELETED";
    if (type == "VERDICT" || type == "GAP") return ReadTime(value, event);
    std::string bytes;
    if (!absl::Base64Unescape(value["record"].String(), &bytes) || bytes.size() > kMaxRecordBytes ||
        !event.record.emplace().ParseFromString(bytes) || event.record->uid().empty() ||
        event.record->kind().empty())
      return InvalidArgument(
          "this entry has no record, or a damaged one; save it again with 'rollcall export'");
    return ReadTime(value, event);
  }

  static absl::Status ReadTime(const Json& value, RawEvent& event) {
    if (!value["time"].exists()) return absl::OkStatus();
    event.time = ParseRfc3339(value["time"].String());
    return event.time ? absl::OkStatus()
                      : InvalidArgument("its time is not in RFC 3339, like 2026-03-01T16:00:00Z");
  }

  absl::Status ReadWatchEvent(const Json& value) {
    RawEvent& event = events_.emplace_back();
    const std::string type = value["type"].String();
    event.from_watch = true;
    event.deleted = type == "DELETED";
    event.modified = type == "MODIFIED";
    RETURN_IF_ERROR(ReadTime(value, event));
    if (type == "BOOKMARK") return absl::OkStatus();
    if (type == "ERROR") {
      return InvalidArgument("the watch failed here, so changes are missing: ",
                             Excerpt(value["object"]["message"].String()));
    }
    if (type != "ADDED" && type != "MODIFIED" && !event.deleted) {
      return InvalidArgument("'", Excerpt(type, 40), "' is not ADDED, MODIFIED or DELETED");
    }
    if (LooksLikeKubernetes(value["object"]) || event.deleted)
      return ReadObject(value["object"], "", "", event);
    const size_t first = events_.size() - 1;
    RETURN_IF_ERROR(ReadCloudReply(value["object"]));
    for (size_t i = first + 1; i < events_.size(); ++i) {
      events_[i].time = events_[first].time;
      events_[i].version = 0;  // In a watch, the later copy is always the newer.
    }
    return absl::OkStatus();
  }

  absl::Status ReadObject(const Json& object, const std::string& list_version,
                          const std::string& list_kind, RawEvent& event) {
    const std::string api_version =
        object["apiVersion"].exists() ? object["apiVersion"].String() : list_version;
    const std::string kind = object["kind"].exists() ? object["kind"].String() : list_kind;
    if (api_version.empty() || kind.empty()) return NotKubernetes();
    event.document = document_;
    event.item = item_;
    if (may_contain_large_object_ && object.Serialize().size() > kMaxObjectBytes)
      return InvalidArgument(
          "a ", Excerpt(kind, 60),
          " is over 16 MiB, more than a cluster can store; remove it from the file");
    if (auto reading = providers_.Read(parser_, object, api_version, kind)) {
      event.record = std::move(reading->record);
      event.wanted = reading->wanted;
      event.derived = std::move(reading->derived);
    }
    if (!event.record) {
      ++recording_.skipped_kinds[absl::StrCat(api_version, " ", kind)];
    } else if (event.record->name().empty()) {
      return InvalidArgument("a ", kind, " has no metadata.name; is the file cut short?");
    }
    if (!absl::SimpleAtoi(object["metadata"]["resourceVersion"].String(), &event.version))
      event.version = 0;
    return absl::OkStatus();
  }

  absl::Status NotKubernetes() const {
    std::vector<std::string> commands = providers_.cloud_reply_commands();
    commands.insert(commands.begin(), "kubectl get -o yaml");
    return InvalidArgument(
        "this is not a Kubernetes object, list or watch event, or a reply from a cloud's API; give "
        "the output of '",
        absl::StrJoin(commands, "' or '"), "'");
  }

  const Providers& providers_;
  Recording& recording_;
  JsonParser parser_;
  bool may_contain_large_object_ = false;
  std::vector<RawEvent> events_;
  const Document* document_ = nullptr;
  std::optional<size_t> item_;  // The index of the item of `document_` that is being read.
  struct PagedList {
    std::string origin;
    int64_t remaining = 0;
  };
  std::map<std::string, PagedList> paged_lists_;  // Those whose last page has not been read.
};

// Only a watch shows that an object was deleted and created again. In snapshots, two objects of one
// name are probably from two clusters, and neither may hide the other.
absl::Status CheckNoNamesakes(const std::vector<RawEvent>& events) {
  absl::flat_hash_map<std::string, const RawEvent*> by_name;
  for (const RawEvent& event : events) {
    // A uid with a slash was made up, for an object that had none.
    if (event.document == nullptr || !event.record || event.from_watch ||
        event.record->category() == v1::Record::CATEGORY_SUPPORTING ||
        absl::StrContains(event.record->uid(), '/'))
      continue;
    const std::string name = FullName(RefTo("", *event.record));
    const RawEvent& first = *by_name.try_emplace(name, &event).first->second;
    if (first.record->uid() == event.record->uid()) continue;
    return InvalidArgument(event.Origin(), ": ", name, " has another uid at ", first.Origin(),
                           ", so the input is from two clusters or two times; give one at a time");
  }
  return absl::OkStatus();
}

// Adds the records that are derived from an object to `event`, and removes those of `before` that
// it no longer has. Returns their uids.
std::vector<std::string> UpdateDerived(RawEvent& raw, const std::vector<std::string>& before,
                                       FileEvent& event) {
  std::vector<std::string> after;
  if (raw.deleted) raw.derived.clear();
  for (v1::Record& record : raw.derived) {
    after.push_back(record.uid());
    event.put.push_back(std::move(record));
  }
  for (const std::string& uid : before) {
    // The deletion of an earlier object of that name may come late.
    if (raw.deleted && !uid.starts_with(raw.record->uid())) after.push_back(uid);
    if (!absl::c_linear_search(after, uid)) event.removed.push_back(uid);
  }
  return after;
}

// A recording has only the pending pods, each up to the event in which it starts. That must not
// suggest that it has the others.
void KeepPodsOnlyIfListed(std::vector<RawEvent>& events) {
  const auto is_pod = [](const RawEvent& event) {
    return event.record && KindOf(*event.record) == workloads::kPod;
  };
  const auto listed = absl::c_find_if(events, [&is_pod](const RawEvent& event) {
    return is_pod(event) && !event.wanted && !event.modified && !event.deleted;
  });
  if (listed != events.end()) {
    v1::Record& every_pod = listed->watched.emplace_back();
    every_pod.set_group(std::string(workloads::kEveryPod.group));
    every_pod.set_kind(std::string(workloads::kEveryPod.name));
    return;
  }
  for (RawEvent& event : events) {
    if (is_pod(event)) event.derived.clear();
  }
}

// In a scrubbed or edited dump, several objects can have one uid. This gives each its own, and
// updates the owner references to match.
void SeparateSharedUids(std::vector<RawEvent>& events) {
  const auto identity = [](const std::string& uid, const std::string& kind, const std::string& ns,
                           const std::string& name) {
    return absl::StrJoin({uid, kind, ns, name}, "/");
  };
  absl::flat_hash_map<std::string, absl::flat_hash_set<std::string>> by_uid;
  for (const RawEvent& event : events) {
    if (!event.record || event.from_watch) continue;
    const v1::Record& record = *event.record;
    by_uid[record.uid()].insert(
        identity(record.uid(), record.kind(), record.namespace_(), record.name()));
  }
  absl::erase_if(by_uid, [](const auto& entry) { return entry.second.size() < 2; });
  for (RawEvent& event : events) {
    if (!event.record) continue;
    v1::Record& record = *event.record;
    if (by_uid.contains(record.uid())) {
      const std::string own =
          identity(record.uid(), record.kind(), record.namespace_(), record.name());
      for (v1::Record& derived : event.derived)
        derived.mutable_uid()->replace(0, record.uid().size(), own);
      record.set_uid(own);
    }
    const auto owners = by_uid.find(record.owner().uid());
    if (owners == by_uid.end()) continue;
    v1::Record::Owner& owner = *record.mutable_owner();
    const std::string namespaced =
        identity(owner.uid(), owner.kind(), record.namespace_(), owner.name());
    owner.set_uid(owners->second.contains(namespaced)
                      ? namespaced
                      : identity(owner.uid(), owner.kind(), "", owner.name()));
  }
}

}  // namespace

std::optional<absl::Time> Recording::Start() const {
  const auto first =
      std::find_if(events.begin(), events.end(), [](const FileEvent& e) { return e.time; });
  return first == events.end() ? std::nullopt : first->time;
}

std::optional<absl::Time> Recording::End() const {
  const auto last =
      std::find_if(events.rbegin(), events.rend(), [](const FileEvent& e) { return e.time; });
  return last == events.rend() ? std::nullopt : last->time;
}

absl::StatusOr<Recording> ReadRecording(const std::vector<Document>& documents,
                                        const Providers& providers) {
  Recording recording;
  Reader reader(providers, recording);
  for (const Document& document : documents) RETURN_IF_ERROR(reader.Read(document));

  struct CurrentObject {
    std::string uid;
    uint64_t version = 0;
    std::vector<std::string> derived_uids;
  };
  // By full name, which only one object has at a time.
  absl::flat_hash_map<std::string, CurrentObject> objects_by_name;
  std::vector<RawEvent> events = reader.TakeEvents();
  RETURN_IF_ERROR(reader.CheckListsAreComplete());
  RETURN_IF_ERROR(CheckNoNamesakes(events));
  SeparateSharedUids(events);
  KeepPodsOnlyIfListed(events);
  for (RawEvent& raw : events) {
    FileEvent& event = recording.events.emplace_back(
        FileEvent{.time = raw.time,
                  .unwanted = std::move(raw.watched),
                  .missing_locations = std::move(raw.missing_locations)});
    if (!raw.record) continue;
    CurrentObject& current = objects_by_name[FullName(RefTo("", *raw.record))];
    if (!raw.from_watch && raw.version != 0 && raw.version < current.version) continue;
    const std::vector<std::string> derived_uids = UpdateDerived(raw, current.derived_uids, event);
    if (!raw.deleted && !current.uid.empty() && current.uid != raw.record->uid())
      event.removed.push_back(current.uid);
    if (raw.deleted) {
      event.removed.push_back(raw.record->uid());
    } else if (!raw.wanted) {
      if (current.uid == raw.record->uid()) event.removed.push_back(current.uid);
      current = {"", raw.version};
      event.unwanted.push_back(*std::move(raw.record));
    } else {
      current = {raw.record->uid(), raw.version};
      event.put.push_back(*std::move(raw.record));
    }
    current.derived_uids = derived_uids;
  }
  return recording;
}

}  // namespace rollcall
