#include "k8s_auth/doctor/fleet.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <map>
#include <mutex>
#include <tuple>

#include "k8s_auth/log/log.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/os/resources.h"

namespace k8s_auth::doctor {
namespace {

// A check mostly waits.
constexpr std::size_t kConnectingThreads = 64;
constexpr std::size_t kOfflineThreads = 4;

// A check keeps up to three libcurl handles, each with a socket and a pair of its own, and runs a
// resolver or a helper program. The resolver has a thread too.
constexpr std::size_t kDescriptorsPerCheck = 12;
constexpr std::size_t kMemoryPerCheck = 2 * kThreadStack + kMebibyte / 2;

// Half of the memory is left for the results and the report, and for the rest of the pod.
std::size_t threads_that_fit(std::size_t wanted) {
  return std::max<std::size_t>(1, std::min({wanted, spare_descriptors() / kDescriptorsPerCheck,
                                            spare_memory() / 2 / kMemoryPerCheck}));
}

// On this thread too, and on fewer when no more can be started.
void run_on_threads(std::size_t count, const std::function<void()>& work) {
  std::vector<std::future<void>> threads;  // each waits for its thread as it is destroyed
  try {
    while (threads.size() + 1 < count) {
      threads.push_back(std::async(std::launch::async, work));
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the others do its work
  }
  work();
}

bool ran_short(const Examination& result) {
  return std::ranges::any_of(result.steps, [](const auto& step) {
    return std::ranges::any_of(step.second.diagnostics, &Diagnostic::own_shortage);
  });
}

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

class FleetRun {
 public:
  FleetRun(std::span<const Cluster> clusters, const Plan& plan)
      : clusters_(clusters),
        plan_(plan),
        results_(clusters.size()),
        progress_(clusters.size(), plan.depth == Depth::kConnect) {}

  // A thread that runs short of something stops, and leaves its cluster for a later round.
  void try_together(std::size_t threads) {
    std::atomic<std::size_t> next = 0;
    run_on_threads(threads, [&] {
      for (std::size_t index = next++; index < clusters_.size() && try_one(index);) {
        index = next++;
      }
    });
  }

  [[nodiscard]] bool is_complete() const {
    return std::ranges::all_of(results_, [](const Slot& slot) { return slot.has_value(); });
  }

  // Examines what is left one at a time. A shortage is now part of the result.
  std::vector<Examination> finish() {
    std::vector<Examination> all;
    all.reserve(clusters_.size());
    for (Slot& result : results_) {
      if (!result) {
        result = examine(&clusters_[all.size()], plan_, exchanges_);
        progress_.count(*result);
      }
      if (ran_short(*result)) {
        result->unchecked = "doctor reached a limit of its own, which says nothing of this cluster";
      }
      all.push_back(*std::move(result));
    }
    progress_.erase();
    return all;
  }

 private:
  using Slot = std::optional<Examination>;

  bool try_one(std::size_t index) {
    if (results_[index]) {
      return true;
    }
    try {
      Examination result = examine(&clusters_[index], plan_, exchanges_);
      if (ran_short(result)) {
        return false;
      }
      progress_.count(result);
      results_[index] = std::move(result);
      return true;
    } catch (const std::bad_alloc&) {
      return false;  // there was not even room to say so
    }
  }

  std::span<const Cluster> clusters_;
  const Plan& plan_;
  std::vector<Slot> results_;
  SharedExchanges exchanges_;
  Progress progress_;
};

}  // namespace

std::vector<Examination> examine_fleet(std::span<const Cluster> clusters, const Plan& plan) {
  make_threads_small();
  FleetRun run{clusters, plan};
  const std::size_t wanted = plan.depth == Depth::kConnect ? kConnectingThreads : kOfflineThreads;
  for (std::size_t threads = threads_that_fit(std::min(wanted, clusters.size()));
       threads > 1 && !run.is_complete(); threads /= 2) {
    log::debug("checking {} clusters at a time", threads);
    run.try_together(threads);
  }
  return run.finish();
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

std::size_t count_not_checked(std::span<const Examination> results) {
  return static_cast<std::size_t>(std::ranges::count(results, true, &Examination::is_not_checked));
}

Exit first_failure(std::span<const Examination> results) {
  const auto failed = std::ranges::find(results, Status::kFailure, &Examination::status);
  return failed == results.end() ? Exit::kOk : failed->exit();
}

}  // namespace k8s_auth::doctor
