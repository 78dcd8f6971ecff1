#include "k8s_auth/cache/token_cache.h"

#include <fmt/core.h>

#include "k8s_auth/base/log.h"
#include "k8s_auth/cache/housekeeping.h"
#include "k8s_auth/cache/lock.h"
#include "k8s_auth/cache/store.h"

namespace k8s_auth {
namespace {

bool is_outage(Exit code) { return code == Exit::kNetwork || code == Exit::kProviderDown; }

bool is_refusal(Exit code) { return code == Exit::kUnknownIdentity || code == Exit::kRefused; }

bool is_refused_sign_in(const Diagnostic& fault) {
  return fault.code == Exit::kNeedsPerson && !fault.provider_code.empty();
}

// Not this run's own trouble: its deadline, its files, its lack of a person.
bool concerns_all_runs(const Diagnostic& fault) {
  return !fault.own_deadline &&
         (is_outage(fault.code) || is_refusal(fault.code) || fault.code == Exit::kTls);
}

TokenAnswer fresh_answer(const TokenRequest& request, const Deadline& deadline) {
  Token token = request.exchange(deadline);
  const Seconds life = token.expires_at - request.now().wall;
  return {std::move(token), life, TokenSource::kFresh};
}

class Renewal {
 public:
  Renewal(const CacheFolder& folder, const CacheSlot& slot, const TokenRequest& request)
      : folder_(folder), slot_(slot), request_(request), entry_(slot.read()) {}

  TokenAnswer answer() {
    try {
      if (auto cached = usable_token(); cached && cached->age < request_.max_age) {
        if (!request_.confirm || request_.confirm(cached->token)) {
          log::debug("cache: hit, {} old", format_duration(cached->age));
          return {std::move(cached->token), cached->life, TokenSource::kCache};
        }
        entry_.token.reset();
      }
      respect_hold();
      return renew(request_.deadline);
    } catch (Error& error) {
      auto old = usable_token();
      if (!old || !is_outage(error.code())) {
        throw;
      }
      return {std::move(old->token), old->life, TokenSource::kStale, std::move(error.first())};
    }
  }

 private:
  [[nodiscard]] std::optional<AgedToken> usable_token() const {
    const Moment now = request_.now();
    auto aged = request_.keeps_token ? entry_.valid_token(now) : std::nullopt;
    if (aged &&
        aged->token.expires_at - expiry_margin(aged->life) < now.wall + request_.min_validity) {
      return std::nullopt;
    }
    return aged;
  }

  void respect_hold() const {
    if (const Seconds hold = entry_.remaining_hold(request_.now()); hold > Seconds{0}) {
      std::vector<Diagnostic> faults = entry_.failure;
      faults.front().notes.push_back(
          fmt::format("an earlier run got this answer, and nothing is sent for another {}",
                      format_duration(hold)));
      throw Error{std::move(faults)};
    }
  }

  TokenAnswer renew(const Deadline& deadline) {
    for (;;) {
      KeyLock lock{slot_.tokens(), slot_.id(), deadline};
      if (auto shared = result_of_another_run()) {
        return *std::move(shared);
      }
      if (lock.is_our_turn()) {
        log::debug("cache: miss");
        lock.start_heartbeat();
        return exchange_and_keep(deadline);
      }
    }
  }

  std::optional<TokenAnswer> result_of_another_run() {
    CacheEntry latest = slot_.read();
    if (latest.serial.empty() || latest.serial == entry_.serial) {
      return std::nullopt;
    }
    entry_ = std::move(latest);
    log::debug("cache: another run has made the exchange");
    if (!entry_.failure.empty()) {
      throw Error{entry_.failure};
    }
    auto shared = usable_token();
    if (!shared) {
      return std::nullopt;
    }
    return TokenAnswer{std::move(shared->token), shared->life, TokenSource::kCache};
  }

  TokenAnswer exchange_and_keep(const Deadline& deadline) {
    entry_.provider = request_.provider;
    entry_.method = request_.method;
    entry_.identity = request_.identity;
    try {
      TokenAnswer fresh = fresh_answer(request_, deadline);
      if (request_.keeps_token) {
        entry_.token = fresh.token;
        entry_.issued = request_.now();
        entry_.failure.clear();
        keep();
      }
      return fresh;
    } catch (const Error& error) {
      keep_failure(error);
      throw;
    }
  }

  void keep_failure(const Error& error) {
    const Diagnostic& fault = error.faults().front();
    const bool shared =
        concerns_all_runs(fault) && (request_.keeps_token || fault.retry_after_seconds > 0);
    // Were a refused token kept, the next outage would bring it back.
    const bool revokes = entry_.token && (is_refusal(fault.code) || is_refused_sign_in(fault));
    if (!shared && !revokes) {
      return;
    }
    if (revokes) {
      entry_.token.reset();
    }
    entry_.failure = shared ? error.faults() : std::vector<Diagnostic>{};
    entry_.failed = request_.now();
    entry_.hold = Seconds{fault.retry_after_seconds};
    keep();
  }

  void keep() const {
    slot_.write(entry_);
    sweep_cache(folder_, request_.now().wall);
  }

  const CacheFolder& folder_;
  const CacheSlot& slot_;
  const TokenRequest& request_;
  CacheEntry entry_;
};

}  // namespace

TokenAnswer obtain_token(const CacheFolder* folder, const TokenRequest& request) {
  const auto slot = folder != nullptr ? CacheSlot::open(*folder, request.key) : std::nullopt;
  return slot ? Renewal{*folder, *slot, request}.answer() : fresh_answer(request, request.deadline);
}

}  // namespace k8s_auth
