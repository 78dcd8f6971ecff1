#include "k8s_auth/cache/token_cache.h"

#include <fmt/core.h>

#include <algorithm>

#include "cache/lock.h"
#include "k8s_auth/cache/store.h"
#include "k8s_auth/log/log.h"

namespace k8s_auth {
namespace {

// An outage that took this long to find spares the runs that have a valid token for a while.
constexpr Seconds kSlowFailure{1};
constexpr Seconds kRestAfterSlowFailure{30};

bool is_refused_sign_in(const Diagnostic& fault) {
  return fault.code == Exit::kNeedsPerson && !fault.provider_code.empty();
}

// The provider would say the same to any run. Anything else may be one run's bad luck.
bool concerns_all_runs(const Diagnostic& fault) {
  return is_refusal(fault) || fault.retry_after_seconds > 0;
}

using Exchange = std::function<Token()>;

TokenAnswer fresh_answer(const TokenRequest& request, const Exchange& exchange) {
  Token token = exchange();
  const Seconds life = token.expires_at - request.now().wall;
  return {std::move(token), life, TokenSource::kFresh};
}

TokenAnswer cached_answer(AgedToken cached) {
  return {std::move(cached.token), cached.life, TokenSource::kCache};
}

class Renewal {
 public:
  Renewal(const CacheFolder& folder, const CacheSlot& slot, const TokenRequest& request)
      : folder_(folder), slot_(slot), request_(request), entry_(slot.read()) {}

  std::optional<TokenAnswer> hit() {
    auto cached = usable_token();
    if (!cached || cached->age >= request_.max_age || !confirm(cached->token)) {
      return std::nullopt;
    }
    log::debug("cache: hit, {} old", format_duration(cached->age));
    return cached_answer(*std::move(cached));
  }

  TokenAnswer answer() {
    try {
      if (auto cached = hit()) {
        return *std::move(cached);
      }
      respect_hold();
      auto unattended = request_.exchange_unattended ? renew_unattended() : std::nullopt;
      return unattended ? *std::move(unattended) : renew(request_.exchange);
    } catch (Error& error) {
      auto stale = is_outage(error.first()) ? stale_answer(error.first()) : std::nullopt;
      if (!stale) {
        throw;
      }
      return *std::move(stale);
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

  // The login is asked once at most, as that may cost a request.
  bool confirm(const Token& token) {
    if (request_.confirm && !std::exchange(asked_to_confirm_, true) && !request_.confirm(token)) {
      disowned_ = true;
      entry_.token.reset();
    }
    return entry_.token.has_value();
  }

  std::optional<TokenAnswer> stale_answer(const Diagnostic& reason) {
    try {
      if (const auto old = usable_token()) {
        confirm(old->token);
      }
    } catch (Error& error) {
      if (!is_outage(error.first())) {
        throw;
      }
    }
    auto old = usable_token();
    if (!old) {
      return std::nullopt;
    }
    return TokenAnswer{std::move(old->token), old->life, TokenSource::kStale, reason};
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

  [[nodiscard]] bool is_outage_known() const {
    const Seconds rest = std::min(kRestAfterSlowFailure, request_.max_age);
    return entry_.failed_slowly && request_.now().since(entry_.failed).value_or(rest) < rest;
  }

  [[nodiscard]] KeyLock::Patience patience() const {
    if (usable_token()) {
      return KeyLock::Patience::kBrief;
    }
    const bool is_harmful_to_repeat = request_.guards_lockout || request_.may_prompt;
    return is_harmful_to_repeat ? KeyLock::Patience::kWhileAlive : KeyLock::Patience::kBounded;
  }

  // Nothing when a person has to be asked.
  std::optional<TokenAnswer> renew_unattended() {
    if (const auto old = usable_token(); !old || !confirm(old->token)) {
      return std::nullopt;
    }
    try {
      return renew(request_.exchange_unattended);
    } catch (const Error& error) {
      if (error.code() != Exit::kNeedsPerson) {
        throw;
      }
    }
    auto kept = usable_token();  // gone if the provider refused the sign-in
    return kept ? std::optional{cached_answer(*std::move(kept))} : std::nullopt;
  }

  TokenAnswer renew(const Exchange& exchange) {
    if (auto stale = is_outage_known() ? stale_answer(entry_.failure.front()) : std::nullopt) {
      return *std::move(stale);
    }
    // A person may take longer than any deadline, so the rest of that wait is left to the login.
    const Deadline half{request_.deadline.clock(), request_.deadline.remaining() / 2};
    const auto is_over = [&] {
      return is_news(slot_.read()) || (request_.may_prompt && half.passed());
    };
    for (;;) {
      KeyLock lock{slot_.tokens(), slot_.id(), request_.deadline, patience(), is_over};
      if (auto shared = result_of_another_run()) {
        return *std::move(shared);
      }
      if (lock.outcome() == KeyLock::Outcome::kHolderSlow) {
        if (auto stale = stale_answer({.code = Exit::kNetwork,
                                       .message = "another run is still waiting for an answer"})) {
          return *std::move(stale);
        }
      } else if (lock.outcome() != KeyLock::Outcome::kHolderDone || !request_.guards_lockout) {
        // After a holder that left nothing, taking turns would only add up the waits.
        return exchange_and_keep(lock, exchange);
      }
    }
  }

  [[nodiscard]] bool is_news(const CacheEntry& latest) const {
    return !latest.serial.empty() && latest.serial != entry_.serial;
  }

  // Whether another run has written the entry since this one read it.
  bool catch_up() {
    CacheEntry latest = slot_.read();
    if (!is_news(latest)) {
      return false;
    }
    entry_ = std::move(latest);
    if (disowned_ && !entry_.failure.empty()) {
      entry_.token.reset();  // it is still the old one
    }
    return true;
  }

  [[nodiscard]] std::optional<TokenAnswer> renewed_token() const {
    auto renewed = entry_.failure.empty() ? usable_token() : std::nullopt;
    return renewed ? std::optional{cached_answer(*std::move(renewed))} : std::nullopt;
  }

  std::optional<TokenAnswer> result_of_another_run() {
    if (!catch_up()) {
      return std::nullopt;
    }
    log::debug("cache: another run has made the exchange");
    if (entry_.failure.empty()) {
      return renewed_token();
    }
    if (is_refusal(entry_.failure.front()) || entry_.hold > Seconds{0}) {
      throw Error{entry_.failure};
    }
    return stale_answer(entry_.failure.front());
  }

  TokenAnswer exchange_and_keep(KeyLock& lock, const Exchange& exchange) {
    log::debug("cache: miss");
    const Deadline prompt{request_.deadline.clock(), kSlowFailure};
    try {
      TokenAnswer fresh = fresh_answer(request_, exchange);
      keep_token(fresh.token);
      if (request_.guards_lockout) {
        lock.announce_success();
      }
      return fresh;
    } catch (Error& error) {
      // A run that passed this one may have fared better.
      if (auto renewed = catch_up() && is_outage(error.first()) ? renewed_token() : std::nullopt) {
        return *std::move(renewed);
      }
      keep_failure(error, prompt.passed());
      throw;
    }
  }

  void keep_token(const Token& token) {
    if (request_.keeps_token) {
      entry_ = {.token = token, .issued = request_.now()};
      if (!keep()) {
        slot_.remove();
      }
    }
  }

  void keep_failure(const Error& error, bool was_slow) {
    const Diagnostic& fault = error.faults().front();
    const bool covered = is_outage(fault) && usable_token();
    const bool shared =
        request_.keeps_token ? concerns_all_runs(fault) || covered : fault.retry_after_seconds > 0;
    // Were a refused token kept, the next outage would bring it back.
    const bool revokes = entry_.token && (is_refusal(fault) || is_refused_sign_in(fault));
    if (revokes) {
      entry_.token.reset();
    } else if (!shared || entry_.remaining_hold(request_.now()) > Seconds{0}) {
      return;
    }
    entry_.failure = shared ? error.faults() : std::vector<Diagnostic>{};
    entry_.failed = request_.now();
    entry_.failed_slowly = covered && was_slow;
    entry_.hold = Seconds{request_.lockout_key.empty() ? fault.retry_after_seconds : 0};
    if (!keep() && revokes) {
      slot_.remove();
    }
  }

  bool keep() {
    entry_.provider = request_.provider;
    entry_.method = request_.method;
    entry_.identity = request_.identity;
    const bool kept = slot_.write(entry_);
    sweep_cache(folder_, request_.now().wall);
    return kept;
  }

  const CacheFolder& folder_;
  const CacheSlot& slot_;
  const TokenRequest& request_;
  CacheEntry entry_;
  bool asked_to_confirm_ = false;
  bool disowned_ = false;
};

TokenAnswer answer_from(const CacheFolder* folder, const TokenRequest& request) {
  const auto slot = folder != nullptr ? CacheSlot::open(*folder, request.key) : std::nullopt;
  return slot ? Renewal{*folder, *slot, request}.answer() : fresh_answer(request, request.exchange);
}

}  // namespace

TokenAnswer obtain_token(const CacheFolder* folder, const TokenRequest& request) {
  if (request.lockout_key.empty()) {
    return answer_from(folder, request);
  }
  TokenRequest for_account = request;
  for_account.key = std::exchange(for_account.lockout_key, {});
  for_account.keeps_token = false;
  TokenRequest for_token = request;
  for_token.exchange = [&] { return answer_from(folder, for_account).token; };
  return answer_from(folder, request.keeps_token ? for_token : for_account);
}

std::optional<TokenAnswer> cached_token(const CacheFolder* folder, const TokenRequest& request) {
  const auto slot = folder != nullptr ? CacheSlot::open(*folder, request.key) : std::nullopt;
  return slot ? Renewal{*folder, *slot, request}.hit() : std::nullopt;
}

void drop_token(const CacheFolder* folder, const CacheKey& key) {
  if (const auto slot = folder != nullptr ? CacheSlot::open(*folder, key) : std::nullopt) {
    slot->remove();
  }
}

}  // namespace k8s_auth
