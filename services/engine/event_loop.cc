#include "services/engine/event_loop.h"

namespace rollcall {

EventLoop::EventLoop(std::function<absl::Duration()> step)
    : step_(std::move(step)), thread_([this] { Run(); }) {}

void EventLoop::Post(absl::AnyInvocable<void()> task) {
  absl::MutexLock lock(&mutex_);
  if (!stopping_) tasks_.push_back(std::move(task));
}

void EventLoop::PostBulk(double cost, absl::AnyInvocable<void()> task) {
  absl::MutexLock lock(&mutex_);
  if (!stopping_) bulk_.emplace_back(cost, std::move(task));
}

void EventLoop::Stop() {
  {
    absl::MutexLock lock(&mutex_);
    stopping_ = true;
  }
  if (thread_.joinable()) thread_.join();
}

void EventLoop::Run() {
  absl::Duration idle = absl::ZeroDuration();
  for (bool last = false; !last;) {
    std::vector<absl::AnyInvocable<void()>> tasks;
    {
      absl::MutexLock lock(&mutex_);
      mutex_.AwaitWithTimeout(absl::Condition(this, &EventLoop::HasWork), idle);
      tasks.swap(tasks_);
      for (double total_cost = 0; total_cost < 1 && !bulk_.empty(); bulk_.pop_front()) {
        total_cost += bulk_.front().first;
        tasks.push_back(std::move(bulk_.front().second));
      }
      last = stopping_ && bulk_.empty();
    }
    for (auto& task : tasks) task();
    idle = step_();
  }
}

}  // namespace rollcall
