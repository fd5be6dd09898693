#include "services/collector/kubernetes/recorder.h"

#include <map>

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>

#include "services/providers/common/metadata.h"
#include "services/providers/common/server_version.h"

namespace rollcall {
namespace {

class LineHandler final : public kube::Handler {
 public:
  LineHandler(kube::Collection collection, const Providers& providers, Recorder& recorder)
      : collection_(std::move(collection)),
        providers_(providers),
        provider_(*providers.ProviderOf({collection_.group, collection_.kind})),
        recorder_(recorder) {}

  void BeginList() override { listed_.clear(); }
  void ListItem(JsonParser& /*parser*/, const Json& object) override {
    if (IsWanted(object)) listed_[UidOf(object)] = Serialize(object);
  }
  void EndList(std::optional<absl::Time> /*gap_since*/, bool /*missed_changes*/) override {
    std::erase_if(known_, [this](const auto& known) {
      if (!listed_.contains(known.first)) recorder_.Write("DELETED", known.second);
      return !listed_.contains(known.first);
    });
    for (auto& [uid, text] : std::exchange(listed_, {})) Save(uid, std::move(text));
  }

  void Put(JsonParser& /*parser*/, const Json& object) override {
    if (IsWanted(object) || known_.contains(UidOf(object))) Save(UidOf(object), Serialize(object));
  }
  void Delete(JsonParser& /*parser*/, const Json& object) override {
    if (known_.erase(UidOf(object)) > 0) recorder_.Write("DELETED", Serialize(object));
  }

 private:
  static std::string UidOf(const Json& object) { return object["metadata"]["uid"].String(); }

  bool IsWanted(const Json& object) const {
    return providers_.ProviderThatKeeps({collection_.group, collection_.kind}, object) != nullptr;
  }

  void Save(const std::string& uid, std::string text) {
    std::string& known = known_[uid];
    if (known != text) recorder_.Write(known.empty() ? "ADDED" : "MODIFIED", text);
    known = std::move(text);
  }

  // apiVersion and kind are written explicitly, because the items of a list may lack them.
  std::string Serialize(const Json& object) const {
    const Json annotations = object["metadata"]["annotations"];
    const std::string rest = object.Serialize([&](const Json::Path& path) {
      if (path[0] == "apiVersion" || path[0] == "kind" || path.back() == "managedFields")
        return false;
      if (path.size() == 3 && path[0] == "metadata" && path[1] == "annotations") {
        return IsShortAnnotation(path[2], annotations[path[2]].String());
      }
      return provider_.IsSafeToRecord({collection_.group, collection_.kind}, path);
    });
    return absl::StrCat(R"({"apiVersion":)", JsonQuote(collection_.ApiVersion()), R"(,"kind":)",
                        JsonQuote(collection_.kind), rest == "{}" ? "" : ",", rest.substr(1));
  }

  kube::Collection collection_;
  const Providers& providers_;
  const Provider& provider_;
  Recorder& recorder_;
  std::map<std::string, std::string> known_;
  std::map<std::string, std::string> listed_;
};

}  // namespace

std::unique_ptr<kube::Handler> Recorder::NewHandler(const kube::Collection& collection) {
  return std::make_unique<LineHandler>(collection, providers(), *this);
}

void Recorder::ServerVersion(const absl::StatusOr<std::string>& version) {
  if (!version.ok() || *version == server_version_) return;
  Write(server_version_.empty() ? "ADDED" : "MODIFIED", nodes::ServerVersionObject(*version));
  server_version_ = *version;
}

void Recorder::Write(absl::string_view type, const std::string& object) {
  absl::MutexLock lock(&mutex_);
  write_(absl::StrCat(R"({"time":")",
                      absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", clock_.Now(), absl::UTCTimeZone()),
                      R"(","type":")", type, R"(","object":)", object, "}\n"));
}

}  // namespace rollcall
