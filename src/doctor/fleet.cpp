#include "k8s_auth/doctor/fleet.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <system_error>
#include <thread>
#include <tuple>

#include "k8s_auth/base/files.h"

namespace k8s_auth::doctor {
namespace {

// A check mostly waits. This many keep their sockets well within the usual 1,024 descriptors.
constexpr std::size_t kConnectingThreads = 64;
constexpr std::size_t kOfflineThreads = 4;

class Progress {
 public:
  Progress(std::size_t total, bool wanted) : total_(total), shown_(wanted && is_terminal(kStderr)) {
    draw();
  }

  void count(const Examination& result) {
    const std::scoped_lock lock{mutex_};
    ++done_;
    failed_ += result.status() == Status::kFailure ? 1U : 0U;
    draw();
  }

  void erase() const { show(std::string(width_, ' ') + '\r'); }

 private:
  void draw() {
    const std::string line =
        fmt::format("checked {} of {} clusters, {} failed", done_, total_, failed_);
    width_ = line.size();
    show(line);
  }

  void show(const std::string& line) const {
    if (shown_) {
      write_all(kStderr, '\r' + line);
    }
  }

  std::mutex mutex_;
  std::size_t total_;
  bool shown_;
  std::size_t done_ = 0;
  std::size_t failed_ = 0;
  std::size_t width_ = 0;
};

}  // namespace

std::vector<Examination> examine_fleet(std::span<const Cluster> clusters, const Plan& plan) {
  const bool connects = plan.depth == Depth::kConnect;
  std::vector<Examination> results(clusters.size());
  SharedExchanges exchanges;
  Progress progress{clusters.size(), connects};
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t index = next++; index < clusters.size(); index = next++) {
      results[index] = examine(&clusters[index], plan, exchanges);
      progress.count(results[index]);
    }
  };

  const std::size_t wanted =
      std::min(clusters.size(), connects ? kConnectingThreads : kOfflineThreads);
  std::vector<std::thread> threads;
  try {
    while (threads.size() + 1 < wanted) {
      threads.emplace_back(work);
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
    // A pod may have a low limit on processes. Fewer threads do the same work.
  }
  work();
  for (std::thread& thread : threads) {
    thread.join();
  }
  progress.erase();
  return results;
}

std::vector<std::size_t> Cause::clusters() const {
  std::vector<std::size_t> indices;
  for (const Case& each : cases) {
    if (indices.empty() || indices.back() != each.cluster) {
      indices.push_back(each.cluster);
    }
  }
  return indices;
}

std::vector<Cause> group_by_cause(std::span<const Examination> results) {
  // A message often names its cluster's own file or host, so the remedy is what is compared.
  using Key = std::tuple<Stage, Exit, std::string_view, std::string_view, std::string_view>;
  std::map<Key, std::size_t> positions;
  std::vector<Cause> causes;
  for (std::size_t index = 0; index < results.size(); ++index) {
    for (const auto& [stage, step] : results[index].steps) {
      for (const Diagnostic& diagnostic : step.diagnostics) {
        const Key key{stage, diagnostic.is_fault() ? diagnostic.code : Exit::kOk,
                      diagnostic.provider_code, diagnostic.setting,
                      diagnostic.help.empty() ? diagnostic.message : diagnostic.help};
        const auto [position, is_new] = positions.try_emplace(key, causes.size());
        if (is_new) {
          causes.push_back({.stage = stage});
        }
        causes[position->second].cases.push_back({index, &diagnostic});
      }
    }
  }
  std::ranges::stable_sort(causes, std::greater{},
                           [](const Cause& cause) { return status_of(cause.first()); });
  return causes;
}

std::size_t count_with(std::span<const Examination> results, Status status) {
  return static_cast<std::size_t>(std::ranges::count(results, status, &Examination::status));
}

Exit first_failure(std::span<const Examination> results) {
  const auto failed = std::ranges::find(results, Status::kFailure, &Examination::status);
  return failed == results.end() ? Exit::kOk : failed->exit();
}

}  // namespace k8s_auth::doctor
