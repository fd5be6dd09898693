#include "services/engine/clusters/support_dates.h"

#include <filesystem>
#include <optional>
#include <set>

#include <absl/strings/ascii.h>

#include "services/common/settings_file.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/common/version.h"
#include "services/providers/common/plain_nodes.h"

namespace rollcall {
namespace {

constexpr uintmax_t kMaxBytes = uintmax_t{1} << 20U;
// Each entry may be compared with every cluster of a listing.
constexpr size_t kMaxEntries = 1000;

struct EndOfLife {
  absl::string_view version;
  absl::CivilDay day;
};

// From data/releases/eol.yaml and schedule.yaml of kubernetes/website, as of 2026-10-19. A planned
// date may move by a few weeks, to the day of the last patch release.
constexpr EndOfLife kUpstream[] = {
    {"1.19", absl::CivilDay(2021, 10, 28)}, {"1.20", absl::CivilDay(2022, 2, 28)},
    {"1.21", absl::CivilDay(2022, 6, 28)},  {"1.22", absl::CivilDay(2022, 12, 8)},
    {"1.23", absl::CivilDay(2023, 2, 28)},  {"1.24", absl::CivilDay(2023, 7, 28)},
    {"1.25", absl::CivilDay(2023, 10, 28)}, {"1.26", absl::CivilDay(2024, 2, 28)},
    {"1.27", absl::CivilDay(2024, 7, 16)},  {"1.28", absl::CivilDay(2024, 10, 22)},
    {"1.29", absl::CivilDay(2025, 2, 28)},  {"1.30", absl::CivilDay(2025, 7, 15)},
    {"1.31", absl::CivilDay(2025, 11, 11)}, {"1.32", absl::CivilDay(2026, 2, 28)},
    {"1.33", absl::CivilDay(2026, 6, 28)},  {"1.34", absl::CivilDay(2026, 10, 27)},
    {"1.35", absl::CivilDay(2027, 2, 28)},  {"1.36", absl::CivilDay(2027, 6, 28)},
    {"1.37", absl::CivilDay(2027, 10, 28)},
};

absl::StatusOr<std::vector<Json>> ReadEntries(const std::string& path, JsonParser& parser) {
  std::error_code error;
  if (const uintmax_t size = std::filesystem::file_size(path, error); !error && size > kMaxBytes)
    return InvalidArgument("it is over 1 MiB; check that this is the file of support dates");
  ASSIGN_OR_RETURN(const Json list, ReadYamlFile(path, parser));
  if (list.exists() && !list.IsArray())
    return InvalidArgument("it must be a list, whose entries begin with '- version:'");
  std::vector<Json> entries = list.Items();
  if (entries.size() > kMaxEntries)
    return InvalidArgument("it has over ", kMaxEntries, " entries; remove those of old versions");
  return entries;
}

absl::Status CheckFields(const Json& entry) {
  if (!entry.IsObject())
    return InvalidArgument("it needs a version and an end, as in {version: 1.33, end: 2026-06-28}");
  RETURN_IF_ERROR(
      CheckKeys(entry, {"version", "end", "extended-end", "provider", "selector", "name"}));
  std::set<absl::string_view> seen;
  for (const auto& [key, value] : entry.Fields()) {
    if (!seen.insert(key).second)
      return InvalidArgument(key, " is given twice; begin each entry with '- '");
    if (value.IsObject() || value.IsArray()) {
      return InvalidArgument(key, " is a list or a map; write it as one value",
                             key == "selector" ? ", such as wave=canary" : "");
    }
    // An empty provider or selector would match every cluster.
    if (const std::string text = value.String(); absl::StripAsciiWhitespace(text).empty())
      return InvalidArgument(key, " is empty; give it a value, or remove it");
  }
  return absl::OkStatus();
}

absl::StatusOr<absl::Time> ParseEnd(const Json& entry, absl::string_view key) {
  const std::string written = entry[key].String();
  std::string text = written.size() <= 10 ? written + "T00:00:00Z" : written;
  // YAML libraries rewrite an unquoted time with a space for the T.
  if (text.size() > 10 && text[10] == ' ') text[10] = 'T';
  // Without the lower bound, 28-06-26 would be a day of the year 28.
  if (const auto time = ParseRfc3339(text); time && *time > absl::UnixEpoch()) return *time;
  return InvalidArgument(key, " '", Printable(Excerpt(written, 40)),
                         "' is not a date; write it like 2026-06-28 or 2026-06-28T12:00:00Z");
}

absl::StatusOr<v1::Support> ParseSupport(const Json& entry) {
  RETURN_IF_ERROR(CheckFields(entry));
  if (!entry["version"].exists())
    return InvalidArgument("it has no version; add one, such as 'version: 1.33'");
  if (!entry["end"].exists())
    return InvalidArgument("it has no end; add one, such as 'end: 2026-06-28'");
  const std::string written = entry["version"].String();
  const std::optional<Version> version = Version::Parse(written);
  if (!version || version->numbers.size() != 2 || !version->suffix.empty()) {
    return InvalidArgument("version '", Printable(Excerpt(written, 40)),
                           "' is not a minor version; write it like 1.33 or 4.18");
  }
  v1::Support support;
  support.set_version(nodes::MinorOf(written));
  support.set_origin(entry["name"].exists() ? Excerpt(entry["name"].String(), 100) : "file");
  ASSIGN_OR_RETURN(const absl::Time end, ParseEnd(entry, "end"));
  *support.mutable_end_time() = ToProto(end);
  if (!entry["extended-end"].exists()) return support;
  ASSIGN_OR_RETURN(const absl::Time extended_end, ParseEnd(entry, "extended-end"));
  if (extended_end < end)
    return InvalidArgument("extended-end is before end; correct one, or swap them");
  *support.mutable_extended_end_time() = ToProto(extended_end);
  return support;
}

}  // namespace

absl::StatusOr<SupportDates> SupportDates::Load(const std::string& path) {
  SupportDates dates;
  if (path.empty()) return dates;
  JsonParser parser;
  const absl::StatusOr<std::vector<Json>> entries = ReadEntries(path, parser);
  RETURN_IF_ERROR(Annotate(path, entries.status()));
  for (const Json& entry : *entries) {
    const std::string place = absl::StrCat(path, ": entry ", dates.entries_.size() + 1);
    absl::StatusOr<v1::Support> support = ParseSupport(entry);
    RETURN_IF_ERROR(Annotate(place, support.status()));
    absl::StatusOr<Selector> selector = Selector::Parse(entry["selector"].String());
    RETURN_IF_ERROR(Annotate(place + ": selector", selector.status()));
    dates.entries_.push_back({*std::move(support),
                              absl::AsciiStrToLower(entry["provider"].String()),
                              *std::move(selector)});
  }
  return dates;
}

void SupportDates::Apply(v1::FleetCluster& cluster) const {
  const auto& versions = cluster.verdict().versions();
  const std::string minor = nodes::MinorOf(
      versions.control_plane().empty() ? cluster.oldest_version() : versions.control_plane());
  const Selector::Labels labels = [&cluster](absl::string_view key) -> const std::string* {
    const auto found = cluster.labels().find(std::string(key));
    return found == cluster.labels().end() ? nullptr : &found->second;
  };
  for (const std::string& version : {nodes::MinorOf(versions.release()), minor}) {
    for (const Entry& entry : entries_) {
      if (entry.support.version() == version &&
          (entry.provider.empty() || entry.provider == cluster.provider()) &&
          entry.selector.Matches(labels)) {
        *cluster.mutable_support() = entry.support;
        return;
      }
    }
  }
  if (cluster.has_support()) return;
  for (const EndOfLife& end : kUpstream) {
    if (end.version != minor) continue;
    v1::Support& support = *cluster.mutable_support();
    support.set_version(minor);
    *support.mutable_end_time() = ToProto(absl::FromCivil(end.day, absl::UTCTimeZone()));
    support.set_origin("upstream");
  }
}

}  // namespace rollcall
