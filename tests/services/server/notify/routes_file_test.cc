#include "services/server/notify/routes_file.h"

#include <gmock/gmock.h>

#include "tests/support/environment.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

TEST(RoutesFile, ReadsAUrlFromAFileBesideIt) {
  const Scratch files;
  files.Write("slack.url", "\xef\xbb\xbfhttps://hooks.example.com/T0/B0\r\n");
  const std::vector<Route> routes = Must(ReadRoutes(files.Write("routes.yaml", R"(
- name: oncall
  type: slack
  url-file: slack.url
  on: [stalled, recovered]
  source: "prod-*"
- {name: audit, type: webhook, url: "http://audit/hook", secret: 123, true: held}
)")));
  ASSERT_EQ(routes.size(), 2);
  EXPECT_EQ(routes[0].url, "https://hooks.example.com/T0/B0");
  EXPECT_THAT(routes[0].events, ElementsAre("recovered", "stalled"));
  EXPECT_EQ(routes[1].secret, "123");
  EXPECT_THAT(routes[1].events, ElementsAre("held"));
}

TEST(RoutesFile, NamesTheMistakeAndNoSecret) {
  const Scratch files;
  const std::string valid = "{name: a, type: slack, on: stalled, url: 'https://h/SECRET'}";
  const std::map<std::string, std::string> mistakes = {
      {"", "for none, write []"},
      {"[" + valid + ", " + valid + "]", "route 2: another route is named a"},
      {"[{name: a, type: slack, on: staled, url: 'https://h/SECRET'}]", "did you mean stalled?"},
      {"[{name: a, type: slack, url: 'https://h/SECRET'}]", "it needs events"},
      {"[{name: a, type: teams, on: held, url: 'https://h/SECRET'}]", "type must be"},
      {"[{name: a, type: slack, on: held, url: h/SECRET}]", "https://"},
      {"[{name: a, type: slack, on: held, url-file: 'https://h/SECRET'}]",
       "cannot read its url-file"},
      {"[{name: a, type: slack, on: held, url: 'https://h', secret: SECRET}]", "only a webhook"},
      {"- name: a\n  type: webhook\n  on: held\n  url: https://h\n  secret: #SECRET\n",
       "put quotes"},
      {"[{name: 'https://h/SECRET', type: slack, on: held}]", "it needs a name"},
      {"- name: a\n  url:https://h/SECRET: x\n", "unknown key 'url'"},
      {"[{name: a, type: slack, on: held, url: 'https://h', selector: 'a in'}]", "selector"}};
  for (const auto& [text, advice] : mistakes) {
    const absl::Status status = ReadRoutes(files.Write("routes.yaml", text)).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << text;
    EXPECT_THAT(std::string(status.message()), AllOf(HasSubstr(advice), Not(HasSubstr("SECRET"))));
  }
}

}  // namespace
}  // namespace rollcall::testing
