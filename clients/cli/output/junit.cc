#include <absl/algorithm/container.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>

#include "clients/cli/output/reports.h"
#include "clients/cli/output/verdicts.h"
#include "services/common/text.h"
#include "services/common/times.h"

namespace rollcall::cli {
namespace {

struct TestCase {
  std::string name;
  v1::State state = v1::UNKNOWN;
  std::string headline;
  std::string reasons;
};

// `text` has been through Printable(), which lets through two characters that XML forbids.
std::string EscapeXml(absl::string_view text) {
  return absl::StrReplaceAll(text, {{"&", "&amp;"},
                                    {"<", "&lt;"},
                                    {">", "&gt;"},
                                    {"\"", "&quot;"},
                                    {"\xef\xbf\xbe", "\\ufffe"},
                                    {"\xef\xbf\xbf", "\\uffff"}});
}

bool IsFailure(const TestCase& test) {
  return test.state == v1::PROGRESSING || test.state == v1::HELD || test.state == v1::STALLED;
}
bool IsError(const TestCase& test) { return test.state != v1::READY && !IsFailure(test); }

std::vector<TestCase> TestCasesOf(const WaitReport& report) {
  const std::string overall_name =
      report.is_preflight ? "the check as a whole" : "the wait as a whole";
  if (!report.last.ok())
    return {{overall_name, v1::UNKNOWN, Printable(report.last.status().message())}};
  const v1::WaitForReadyResponse& last = *report.last;
  const Style plain;
  const absl::Time now = FromProto(last.time());
  std::vector<TestCase> tests;
  const bool with_source = SpansSources(last.verdicts());
  bool state_explained = false;
  for (const v1::Verdict& verdict : last.verdicts()) {
    tests.push_back({Title(verdict.object(), with_source), verdict.state(),
                     report.is_preflight ? PreflightHeadline(verdict, with_source, plain)
                                         : Headline(verdict, with_source, now, plain),
                     RenderReasons(verdict.reasons(), "", now, plain)});
    state_explained |= verdict.state() == last.state();
  }
  if (!state_explained || !last.reasons().empty()) {
    tests.push_back({overall_name, last.state(),
                     report.is_preflight ? PreflightState(last.state())
                                         : ProgressLine(last, RoutineSteps::kShown, plain),
                     RenderReasons(last.reasons(), "", now, plain)});
  }
  return tests;
}

}  // namespace

std::string AsJunit(const WaitReport& report) {
  const std::vector<TestCase> tests = TestCasesOf(report);
  const std::string command = EscapeXml(Printable(report.command));
  const double seconds = absl::ToDoubleSeconds(report.took);
  std::string xml = absl::StrFormat(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "  <testsuite name=\"%s\" tests=\"%d\" failures=\"%d\" errors=\"%d\" time=\"%.3f\">\n",
      command, tests.size(), absl::c_count_if(tests, IsFailure), absl::c_count_if(tests, IsError),
      seconds);
  for (const TestCase& test : tests) {
    // The targets shared one wait and report viewers sum the times, so divide it evenly.
    absl::StrAppendFormat(&xml, "    <testcase classname=\"%s\" name=\"%s\" time=\"%.3f\">\n",
                          command, EscapeXml(test.name),
                          seconds / static_cast<double>(tests.size()));
    const std::string body = EscapeXml(test.headline + "\n" + test.reasons);
    if (test.state == v1::READY) {
      absl::StrAppend(&xml, "      <system-out>", body, "</system-out>\n");
    } else {
      const char* element = IsFailure(test) ? "failure" : "error";
      absl::StrAppendFormat(
          &xml, "      <%s type=\"%s\" message=\"%s\">%s</%s>\n", element,
          report.is_preflight ? PreflightState(test.state) : Style().State(test.state),
          EscapeXml(test.headline), body, element);
    }
    xml += "    </testcase>\n";
  }
  return xml + "  </testsuite>\n</testsuites>\n";
}

}  // namespace rollcall::cli
