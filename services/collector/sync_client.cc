#include "services/collector/sync_client.h"

#include <atomic>

#include <spdlog/spdlog.h>

#include "services/common/backoff.h"
#include "services/common/text.h"

namespace rollcall {

SyncClient::SyncClient(Collector& collector, Options options)
    : collector_(collector),
      options_(std::move(options)),
      stream_thread_([this] { KeepConnected(); }),
      round_thread_([this] {
        while (!stop_.HasBeenNotified()) collector_.RunRound(absl::Hours(1));
      }) {}

SyncClient::~SyncClient() {
  stop_.Notify();
  collector_.Stop();
  {
    absl::MutexLock lock(&mutex_);
    if (stream_ != nullptr) stream_->Cancel();
  }
  stream_thread_.join();
  round_thread_.join();
}

void SyncClient::KeepConnected() {
  Backoff backoff(absl::Milliseconds(250), absl::Seconds(4));
  std::optional<std::string> identity;
  if (!options_.identify) identity = "";
  std::string last_error;
  do {
    absl::Status status;
    if (!identity) {
      const absl::StatusOr<std::string> found = collector_.feed().Identify();
      status = found.status();
      if (found.ok()) identity = *found;
    }
    if (identity) {
      bool was_welcomed = false;
      status = RunStream(*identity, was_welcomed);
      // A token that is revoked mid-stream may have been replaced in its file, so that is retried.
      if (absl::IsInvalidArgument(status) || absl::IsFailedPrecondition(status) ||
          absl::IsPermissionDenied(status) || (absl::IsUnauthenticated(status) && !was_welcomed))
        return options_.on_refusal(status);
      if (was_welcomed) {
        backoff.Reset();
        last_error.clear();
      }
    }
    const std::string error(status.message());
    if (!stop_.HasBeenNotified() && std::exchange(last_error, error) != error) {
      spdlog::warn("{}; trying again", Printable(error));
    }
  } while (!stop_.WaitForNotificationWithTimeout(backoff.Next()));
}

absl::Status SyncClient::RunStream(const std::string& identity, bool& was_welcomed) {
  const std::unique_ptr<SyncStream> stream = options_.dial();
  {
    absl::MutexLock lock(&mutex_);
    stream_ = stream.get();
    if (stop_.HasBeenNotified()) stream->Cancel();
  }
  std::atomic<bool> open = stream->Write(collector_.Connect(identity));
  std::thread reader([&] {
    for (v1::SyncResponse response; stream->Read(response);) {
      if (response.has_welcome()) spdlog::info("connected to the service");
      was_welcomed |= response.has_welcome();
      collector_.Handle(response);
    }
    open = false;
    collector_.Disconnect();
  });
  while (open) {
    std::optional<v1::SyncRequest> request = collector_.Next(absl::Seconds(1));
    if (request && !stream->Write(*std::move(request))) break;
  }
  reader.join();

  absl::Status status = stream->Finish();
  absl::MutexLock lock(&mutex_);
  stream_ = nullptr;
  return status;
}

}  // namespace rollcall
