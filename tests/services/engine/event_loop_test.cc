#include "services/engine/event_loop.h"

#include <absl/synchronization/notification.h>
#include <gmock/gmock.h>

namespace rollcall::testing {
namespace {

TEST(EventLoop, RunsOtherTasksAheadOfABacklogAndStillFinishesIt) {
  std::string order;
  absl::Notification busy;
  absl::Notification posted;
  EventLoop loop([&order] {
    if (!order.empty() && order.back() != '|') order += '|';
    return absl::InfiniteDuration();
  });
  loop.Post([&] {
    busy.Notify();
    posted.WaitForNotification();
  });
  busy.WaitForNotification();
  for (const char batch : {'1', '2', '3', '4', '5'})
    loop.PostBulk(0.5, [&order, batch] { order += batch; });
  loop.Post([&order] { order += 'q'; });
  posted.Notify();
  loop.Stop();
  EXPECT_EQ(order, "q12|34|5|");
}

}  // namespace
}  // namespace rollcall::testing
