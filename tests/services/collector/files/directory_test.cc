#include <filesystem>

#include "tests/support/openshift_objects.h"
#include "tests/support/process.h"
#include "tests/support/verdict_helpers.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

// A must-gather has one file for each object, among logs and other kinds.
class Directory : public ::testing::Test {
 protected:
  Directory() {
    o.Retarget("worker");
    for (const json& object : o.all()) {
      Write(object["kind"].get<std::string>() + "/" +
                object["metadata"]["name"].get<std::string>() + ".yaml",
            "---\n" + object.dump(2));
    }
    Write("pods/current.log", "kind: Node\napiVersion: v1");
    Write("core/secrets.yaml", "apiVersion: v1\nkind: SecretList\nitems: [hunter2");
    Write("etcd_info/member_list.json", R"({"members": []})");
    Write("nodes-errors.json", R"(["forbidden"])");
    Write("empty.yaml", "");
    std::filesystem::create_directory_symlink(root, root + "/loop");
  }

  void Write(const std::string& name, const std::string& contents) {
    std::filesystem::create_directories(std::filesystem::path(root + "/" + name).parent_path());
    scratch.Write("dump/" + name, contents);
  }
  static Outcome Status(const std::string& path) {
    return Rollcall(std::string("status clusterversion/version --now ") + kNow + " -f " + path);
  }

  OpenShiftObjects o;
  Scratch scratch;
  const std::string root = scratch.Path("dump");
};

TEST_F(Directory, GivesTheVerdictOfOneFileAndSaysWhatWasSkipped) {
  const Outcome outcome = Status(root);
  EXPECT_EQ(outcome.code, 1);
  EXPECT_EQ(outcome.out, Status(scratch.Write("one.json", o.AsList())).out);
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("2 files (not YAML or JSON): loop, pods/current.log"),
                    HasSubstr("1 file (no kind that Rollcall reads): core/secrets.yaml"),
                    HasSubstr("3 files (not Kubernetes objects)"), Not(HasSubstr("hunter2"))));
}

TEST_F(Directory, ADamagedFileOfAKindThatIsReadIsAnError) {
  Write("Node/more.json", R"({"apiVersion": "v1", "kind": "NodeList", "items": [{"meta)");
  const Outcome outcome = Status(root);
  EXPECT_EQ(outcome.code, 2);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("Node/more.json"), HasSubstr("cut short")));
}

TEST_F(Directory, WithNoObjectsIsAnError) {
  const Outcome outcome = Status(root + "/pods");
  EXPECT_EQ(outcome.code, 2);
  EXPECT_THAT(outcome.err, HasSubstr("has 1 file, and no object that Rollcall reads"));
}

TEST(AKindThatIsAbsent, IsNamedWithItsGroup) {
  const Outcome outcome =
      Rollcall("status nodepool/workers -f -", {},
               R"({"apiVersion": "example.com/v1beta1", "kind": "NodePool", "metadata": {}})");
  EXPECT_THAT(outcome.out, HasSubstr("looked for NodePool of karpenter.sh"));
  EXPECT_THAT(outcome.err, HasSubstr("example.com/v1beta1 NodePool (not read)"));
}

}  // namespace
}  // namespace rollcall::testing
