#include "services/server/notify/routes_file.h"

#include <map>

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "services/common/files.h"
#include "services/common/http/client.h"
#include "services/common/settings_file.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"

namespace rollcall {
namespace {

// Each route has a thread.
constexpr size_t kMaxRoutes = 100;
constexpr size_t kMaxNameLength = 63;

bool IsName(absl::string_view text) {
  return !text.empty() && text.size() <= kMaxNameLength && absl::c_all_of(text, [](char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
  });
}

bool IsHttpUrl(const std::string& text) {
  return absl::c_all_of(text, absl::ascii_isgraph) && Url::Parse(text).has_value();
}

// Errors omit the file's name, in case the user put the secret itself in its place.
absl::StatusOr<std::string> ReadNamedFile(const Json& entry, const std::string& key,
                                          const std::string& path) {
  const absl::StatusOr<std::string> text =
      ReadTextFile(ResolveRelativeTo(path, entry[key].String()));
  RETURN_IF_ERROR(Annotate("cannot read its " + key, text.status()));
  const absl::string_view value = absl::StripAsciiWhitespace(*text);
  if (value.empty()) return InvalidArgument("its ", key, " is empty");
  return std::string(value);
}

// The value of `key`, or the contents of the file that KEY-file names. Empty if there is neither.
absl::StatusOr<std::string> ReadValueOrFile(const Json& entry, const std::string& key,
                                            const std::string& path) {
  const std::string file_key = key + "-file";
  if (!entry[file_key].exists())
    return std::string(absl::StripAsciiWhitespace(entry[key].String()));
  if (entry[key].exists()) return InvalidArgument("give either ", key, " or ", file_key);
  return ReadNamedFile(entry, file_key, path);
}

absl::StatusOr<std::set<std::string>> ParseEvents(const Json& value) {
  std::vector<std::string> known(std::begin(events::kConditions), std::end(events::kConditions));
  known.insert(known.end(), {events::kRecovered, events::kRolloutStarted, events::kRolloutFinished,
                             events::kWaitFailed});
  std::set<std::string> chosen;
  for (const std::string& item : AsStringList(value)) {
    for (const absl::string_view word :
         absl::StrSplit(item, absl::ByAnyChar(", "), absl::SkipEmpty()))
      chosen.insert(absl::AsciiStrToLower(word));
  }
  if (chosen.empty()) return InvalidArgument("it needs events, such as 'on: [stalled, recovered]'");
  for (const std::string& event : chosen) {
    if (absl::c_linear_search(known, event)) continue;
    const std::vector<std::string> similar = SimilarNames(event, known);
    return InvalidArgument("unknown event", IsName(event) ? " '" + event + "'" : "", "; ",
                           similar.empty() ? "the events are " + absl::StrJoin(known, ", ")
                                           : "did you mean " + similar[0] + "?");
  }
  return chosen;
}

absl::Status ParseReceiver(const Json& entry, const std::string& path, Route& route) {
  static const std::map<std::string, Route::Type> types = {
      {"slack", Route::Type::kSlack},
      {"webhook", Route::Type::kWebhook},
      {"alertmanager", Route::Type::kAlertmanager}};
  const auto type = types.find(absl::AsciiStrToLower(entry["type"].String()));
  if (type == types.end()) return InvalidArgument("type must be slack, webhook or alertmanager");
  route.type = type->second;
  ASSIGN_OR_RETURN(route.url, ReadValueOrFile(entry, "url", path));
  if (route.url.empty()) return InvalidArgument("it needs url or url-file");
  if (!IsHttpUrl(route.url))
    return InvalidArgument("its URL must be one word that begins with https:// or http://");
  ASSIGN_OR_RETURN(route.secret, ReadValueOrFile(entry, "secret", path));
  const auto is_secret = [](const auto& field) { return field.first == "secret"; };
  if (route.secret.empty() && absl::c_any_of(entry.Fields(), is_secret))
    return InvalidArgument("its secret is empty; put quotes around one that begins with # or !");
  if (!route.secret.empty() && route.type != Route::Type::kWebhook)
    return InvalidArgument("only a webhook is signed; remove the secret");
  if (!entry["ca-file"].exists()) return absl::OkStatus();
  ASSIGN_OR_RETURN(route.ca, ReadNamedFile(entry, "ca-file", path));
  if (!absl::StrContains(route.ca, "-----BEGIN CERTIFICATE-----"))
    return InvalidArgument("its ca-file must have certificates in PEM format");
  return absl::OkStatus();
}

absl::StatusOr<Route> ParseRoute(const Json& entry, const std::string& path) {
  if (!entry.IsObject()) return InvalidArgument("it needs name, type, url or url-file, and on");
  // A YAML 1.1 tool that rewrites the file, as Helm does, turns the key `on` into `true`.
  const char* on = entry["true"].exists() && !entry["on"].exists() ? "true" : "on";
  RETURN_IF_ERROR(CheckKeys(entry, {"name", "type", "url", "url-file", "secret", "secret-file",
                                    "ca-file", on, "source", "namespace", "selector"}));
  Route route{.name = entry["name"].String(),
              .source = absl::StrJoin(AsStringList(entry["source"]), ","),
              .ns = entry["namespace"].String(),
              .selector_text = entry["selector"].String()};
  if (!IsName(route.name))
    return InvalidArgument("it needs a name of up to 63 letters, digits, '-', '_' and '.'");
  RETURN_IF_ERROR(ParseReceiver(entry, path, route));
  ASSIGN_OR_RETURN(route.events, ParseEvents(entry[on]));
  ASSIGN_OR_RETURN(route.selector, Selector::Parse(route.selector_text));
  return route;
}

absl::StatusOr<std::vector<Route>> ParseRoutes(const std::string& path) {
  JsonParser parser;
  ASSIGN_OR_RETURN(const Json list, ReadYamlFile(path, parser));
  // An editor may empty the file before it writes it, which must not look like having no routes.
  if (!list.IsArray())
    return InvalidArgument(
        "it must be a list, whose entries begin with '- name:'; for none, write []");
  const std::vector<Json> entries = list.Items();
  if (entries.size() > kMaxRoutes)
    return InvalidArgument("it has more than ", kMaxRoutes,
                           " routes; use an Alertmanager to route further");
  std::vector<Route> routes;
  for (const Json& entry : entries) {
    absl::StatusOr<Route> route = ParseRoute(entry, path);
    if (const std::string mismatch = parser.TakeMismatch(); !mismatch.empty())
      route = InvalidArgument(mismatch);
    if (route.ok() && absl::c_any_of(routes, [&](const Route& r) { return r.name == route->name; }))
      route = InvalidArgument("another route is named ", route->name, "; give each its own name");
    RETURN_IF_ERROR(Annotate(absl::StrCat("route ", routes.size() + 1), route.status()));
    routes.push_back(*std::move(route));
  }
  return routes;
}

}  // namespace

bool Route::operator==(const Route& other) const {
  const auto fields = [](const Route& r) {
    return std::tie(r.name, r.type, r.url, r.secret, r.ca, r.events, r.source, r.ns,
                    r.selector_text);
  };
  return fields(*this) == fields(other);
}

absl::StatusOr<std::vector<Route>> ReadRoutes(const std::string& path) {
  if (absl::StrContains(path, "://"))
    return InvalidArgument("--notify takes a file of routes, and not a URL");
  absl::StatusOr<std::vector<Route>> routes = ParseRoutes(path);
  RETURN_IF_ERROR(Annotate(path, routes.status()));
  return routes;
}

absl::StatusOr<std::string> ParseExternalUrl(const std::string& text) {
  if (!text.empty() && (!IsHttpUrl(text) || text.find_first_of("?#@<>|\"") != std::string::npos))
    return InvalidArgument(
        "--external-url takes the dashboard's address, such as https://rollcall.example.com, "
        "without a user or a query");
  return std::string(absl::StripSuffix(text, "/"));
}

}  // namespace rollcall
