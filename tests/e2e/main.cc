#include <csignal>

#include <gtest/gtest.h>

// Exits with 77 if a test was skipped, because CTest would otherwise count it as passed.
int main(int argc, char** argv) {
  constexpr int kSkipped = 77;
  std::signal(SIGPIPE, SIG_IGN);
  testing::InitGoogleTest(&argc, argv);
  if (RUN_ALL_TESTS() != 0) return 1;
  return testing::UnitTest::GetInstance()->skipped_test_count() > 0 ? kSkipped : 0;
}
