// Oversized files, given to a real process that is limited to 512 MiB and 20 seconds of CPU.

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include "tests/support/test_service.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

class InputLimits : public ::testing::Test {
 protected:
  Outcome RunWithLimits(const std::string& flag, const std::string& bytes) {
    std::vector<std::string> command =
        RollcallCommand("status md/workers", {flag, scratch.Write("file", bytes)});
#ifndef __SANITIZE_ADDRESS__  // ASan reserves terabytes of address space.
    command.insert(command.begin(), {"prlimit", "--data=536870912", "--cpu=20"});
#endif
    return Process(command).Finish();
  }
  void ExpectRefusal(const std::string& bytes, const std::string& cause) {
    for (const char* flag : {"-f", "--kubeconfig"}) {
      const Outcome outcome = RunWithLimits(flag, bytes);
      EXPECT_EQ(outcome.code, 2) << flag << ": " << outcome;
      EXPECT_THAT(outcome.err, HasSubstr(cause)) << flag;
    }
  }
  Scratch scratch;
};

TEST_F(InputLimits, LimitsSizeAfterDecompression) {
  const std::string member =
      Process({"gzip"}, {}, std::string(size_t{16} << 20U, ' ')).Finish().out;
  std::string bomb;
  for (int i = 0; i < 65; ++i) bomb += member;
  ExpectRefusal(bomb, "larger than 1 GiB");
}

TEST_F(InputLimits, ADeepValueOrAHugeNumberDoesNotHideTheOtherObjects) {
  const std::string deep = std::string(100'000, '[') + std::string(100'000, ']');
  const std::string odd =
      R"({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "big": 100000000000000000000, "deep": )" +
      deep + "}";
  EXPECT_EQ(RunWithLimits("-f", odd + FinishedPool().AsList()).code, 0);
  ExpectRefusal("a: " + deep, "nested");
}

TEST_F(InputLimits, LimitsTheNumberOfValues) {
  std::string values;
  for (int i = 0; i < 3'000'000; ++i) values += "{},";
  ExpectRefusal("- [" + values + "]", "over 600,000 values");
  ExpectRefusal("[" + values + "{}]", "over 2,000,000 values");
}

TEST_F(InputLimits, LimitsAliasExpansion) {
  std::string laughs = "a0: &a0 [ha, ha]\n";
  for (int i = 1; i < 60; ++i)
    absl::StrAppend(&laughs, "a", i, ": &a", i, " [*a", i - 1, ", *a", i - 1, "]\n");
  ExpectRefusal(laughs, "aliases expand");
}

TEST_F(InputLimits, LimitsObjectSize) {
  Snapshot objects = FinishedPool();
  objects["workers"]["spec"]["padding"] = std::string(size_t{17} << 20U, 'x');
  const Outcome outcome = RunWithLimits("-f", objects.AsList());
  EXPECT_EQ(outcome.code, 2);
  EXPECT_THAT(outcome.err, HasSubstr("over 16 MiB"));
}

TEST_F(InputLimits, AMalformedObjectMakesOnlyItsOwnPoolUnknown) {
  Snapshot objects = FinishedPool();
  objects.all().splice(objects.all().end(), FinishedPool("others", "test").all());
  objects["others-a-0"]["status"]["conditions"] = "all fine";
  EXPECT_EQ(RunWithLimits("-f", objects.AsList()).code, 0);
  const Outcome outcome = Rollcall("status md/others -f -", {}, objects.AsList());
  EXPECT_EQ(outcome.code, 3);
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("UNKNOWN"), HasSubstr("others-a-0")));
}

TEST_F(InputLimits, ANumberThatDoesNotFitIsRefused) {
  const Outcome outcome = Rollcall("status md/workers -f - --generation 99999999999999999999", {},
                                   FinishedPool().AsList());
  EXPECT_EQ(outcome.code, 2);
  EXPECT_THAT(outcome.err, HasSubstr("18 digits"));
}

TEST_F(InputLimits, NoNameFromAFileBecomesACiCommand) {
  Snapshot objects = FinishedPool("::error::x##[group]", "::ns");
  for (const char* words : {"status -A", "status -A -o json", "lag -A", "history md --all -A"}) {
    const Outcome outcome = Rollcall(std::string(words) + " -f -", {}, objects.AsList());
    EXPECT_THAT("\n" + outcome.out, ::testing::Not(::testing::ContainsRegex("\n *::|##\\[")))
        << words;
  }
  EXPECT_THAT(Rollcall("status -A -f -", {}, objects.AsList()).out, HasSubstr("group]"));
}

}  // namespace
}  // namespace rollcall::testing
