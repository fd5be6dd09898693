// Follows MergeMachineConfigs in the Machine Config Operator, and Ignition's field-by-field merge.

#include "services/providers/openshift/settings.h"

#include <map>
#include <set>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_cat.h>

#include "services/common/text.h"

namespace rollcall::openshift {
namespace {

// From its highest bit, a hash has 47 bits that identify the setting, kMayBeDefault, and 16 bits
// for the value. That is too few to confirm a guess at a secret value.
constexpr uint64_t kValueMask = 0xFFFF;
// The renderer may write this setting although no source has it.
constexpr uint64_t kMayBeDefault = kValueMask + 1;

uint64_t KeyOf(uint64_t hash) { return hash & ~kValueMask; }
uint64_t HashValue(absl::string_view value) {
  const uint64_t hash = StableHash(value);
  return (hash ^ (hash >> 16U) ^ (hash >> 32U) ^ (hash >> 48U)) & kValueMask;
}

// `spec.config` has no schema, so a value of an unexpected type is skipped, and is no error.
Json Field(const Json& object, absl::string_view key) {
  return object.IsObject() ? object[key] : Json();
}
std::vector<Json> Items(const Json& list) {
  return list.IsArray() ? list.Items() : std::vector<Json>();
}
std::string Text(const Json& value) {
  return value.IsObject() || value.IsArray() ? "" : value.String();
}

class Hasher {
 public:
  // A setting with one value, which a later source overrides. A null value is skipped.
  void Set(absl::string_view name, const Json& value, uint64_t flags = 0) {
    if (value.exists()) Put(name, HashValue(Text(value)) | flags);
  }
  // Ignition 2 writes an empty string for a field that is not set.
  void SetUnlessEmpty(absl::string_view name, const Json& value, uint64_t flags = 0) {
    if (!Text(value).empty() || !ignition_2) Set(name, value, flags);
  }
  // A list to which each source adds its members.
  void Add(absl::string_view name, const Json& list) {
    for (const Json& member : Items(list)) Put(absl::StrCat(name, HashValue(Text(member))), 0);
  }
  void Put(absl::string_view name, uint64_t low_bits) {
    hashes_[(StableHash(name) << 17U) | (low_bits & kMayBeDefault)] = low_bits & kValueMask;
  }

  Settings Finish() const {
    Settings settings;
    for (const auto& [key, value] : hashes_) settings.add_hashes(key | value);
    return settings;
  }

  bool ignition_2 = false;

 private:
  std::map<uint64_t, uint64_t> hashes_;
};

void HashFiles(const Json& config, Hasher& hasher) {
  for (const Json& file : Items(Field(Field(config, "storage"), "files"))) {
    const std::string name = absl::StrCat("file ", Text(Field(file, "path")));
    hasher.Put(name, 0);
    if (hasher.ignition_2 && Text(Field(file, "append")) == "true") continue;
    hasher.SetUnlessEmpty(name + " contents", Field(Field(file, "contents"), "source"),
                          kMayBeDefault);
    hasher.Set(name + " mode", Field(file, "mode"), kMayBeDefault);
    if (hasher.ignition_2) continue;  // Its translation rewrites the owners.
    for (const char* owner : {"user", "group"}) {
      for (const char* key : {"id", "name"})
        hasher.Set(absl::StrCat(name, " ", owner, key), Field(Field(file, owner), key),
                   kMayBeDefault);
    }
  }
}

void HashUnits(const Json& config, Hasher& hasher) {
  for (const Json& unit : Items(Field(Field(config, "systemd"), "units"))) {
    const std::string name = absl::StrCat("unit ", Text(Field(unit, "name")));
    hasher.Put(name, 0);
    hasher.SetUnlessEmpty(name + " contents", Field(unit, "contents"), kMayBeDefault);
    hasher.Set(name + " enabled", Field(unit, "enabled"), kMayBeDefault);
    if (!hasher.ignition_2 || Text(Field(unit, "mask")) == "true")
      hasher.Set(name + " mask", Field(unit, "mask"), kMayBeDefault);
    for (const Json& dropin : Items(Field(unit, "dropins"))) {
      const std::string dropin_name = absl::StrCat(name, " dropin ", Text(Field(dropin, "name")));
      hasher.Put(dropin_name, 0);
      hasher.SetUnlessEmpty(dropin_name + " contents", Field(dropin, "contents"), kMayBeDefault);
    }
  }
}

}  // namespace

Settings HashSettings(const Json& machine_config) {
  const Json spec = machine_config["spec"];
  const Json config = spec["config"];
  Hasher hasher;
  hasher.ignition_2 = Text(Field(Field(config, "ignition"), "version")).starts_with("2.");
  HashFiles(config, hasher);
  HashUnits(config, hasher);
  for (const Json& user : Items(Field(Field(config, "passwd"), "users"))) {
    const std::string name = absl::StrCat("user ", Text(Field(user, "name")));
    hasher.Add(name + " key ", Field(user, "sshAuthorizedKeys"));
    hasher.SetUnlessEmpty(name + " password", Field(user, "passwordHash"), kMayBeDefault);
  }
  hasher.Add("kernel argument ", spec["kernelArguments"]);
  hasher.Add("extension ", spec["extensions"]);
  if (spec["fips"].Bool()) hasher.Put("fips", 0);
  if (const std::string type = spec["kernelType"].String(); !type.empty() && type != "default")
    hasher.Set("kernel type", spec["kernelType"]);

  // The renderer takes the images from the release, unless a user's config names them.
  const bool is_users =
      !machine_config["metadata"]["annotations"]
                     ["machineconfiguration.openshift.io/generated-by-controller-version"]
                         .exists();
  const bool is_rendered = machine_config["metadata"]["name"].String().starts_with("rendered-");
  for (const char* image : {"osImageURL", "baseOSExtensionsContainerImage"}) {
    if ((is_users || is_rendered) && !spec[image].String().empty())
      hasher.Set(image, spec[image], kMayBeDefault);
  }
  return hasher.Finish();
}

SettingsDifference CompareSettings(const std::vector<const Settings*>& sources,
                                   const Settings& rendered) {
  struct Winner {
    uint64_t hash;
    size_t source;
  };
  absl::flat_hash_map<uint64_t, Winner> merged;
  for (size_t i = 0; i < sources.size(); ++i) {
    for (const uint64_t hash : sources[i]->hashes()) merged[KeyOf(hash)] = {hash, i};
  }
  SettingsDifference difference;
  for (const uint64_t hash : rendered.hashes()) {
    const auto found = merged.find(KeyOf(hash));
    if (found == merged.end()) {
      difference.has_leftovers |= (hash & kMayBeDefault) == 0;
    } else if (found->second.hash == hash) {
      merged.erase(found);
    }
  }
  std::set<size_t> unrendered;
  for (const auto& [key, winner] : merged) unrendered.insert(winner.source);
  difference.unrendered.assign(unrendered.begin(), unrendered.end());
  return difference;
}

}  // namespace rollcall::openshift
