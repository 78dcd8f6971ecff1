#pragma once

#include <memory>
#include <optional>
#include <string>

#include "k8s_auth/cache/folder.h"
#include "k8s_auth/http/route.h"
#include "k8s_auth/provider/provider.h"
#include "k8s_auth/settings/cluster.h"
#include "k8s_auth/settings/settings.h"

namespace k8s_auth {

// A token as the client receives it.
struct Grant {
  Token token;  // `expires_at` is the reported expiry, with the margin taken off
  TokenSource source = TokenSource::kFresh;
};

// One login from settings to token, in steps that `doctor` can watch: `configure`, `resolve`, and
// then `obtain` or `exchange`. Each throws an `Error`. Warnings gather in `settings()`.
class Attempt {
 public:
  // `settings` holds the command line and the process environment.
  explicit Attempt(Settings settings);
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;
  Attempt(Attempt&&) = delete;
  Attempt& operator=(Attempt&&) = delete;
  ~Attempt() = default;

  // Chooses the provider, adds the cluster's layers and the env files, and starts the deadline.
  // `named` is the command line's provider. Either may be null, but not both. The cluster's
  // findings are the caller's to report.
  void configure(const Provider* named, const Cluster* cluster);

  // Checks the settings and reads the local credential: no request, no program.
  const Login& resolve();

  // The token, through the cache.
  Grant obtain();

  // The token, past the cache, bar its memory of a refusal that could lock the account.
  Grant exchange();

  Settings& settings() { return settings_; }
  Login& login() { return login_; }
  Io& io() { return io_; }
  [[nodiscard]] const Provider* provider() const { return provider_; }  // null until chosen
  [[nodiscard]] const Login& login() const { return login_; }
  [[nodiscard]] const Route& route() const { return route_; }

  // Equal for logins that may share one exchange; empty when the login is never cached. It holds
  // the credential, so it is never shown or stored.
  [[nodiscard]] std::string identity_key() const;

 private:
  const CacheFolder* cache_folder();
  [[nodiscard]] CacheKey full_key() const;
  Secret log_in_to(const Cluster& cluster);
  void complete_login();
  Token exchange_within(const Deadline& deadline);
  Grant grant(const Token& token, Seconds life, TokenSource source);

  Settings settings_;
  const Provider* provider_ = nullptr;
  Route route_;
  Io io_;
  Login login_;
  bool use_cache_ = true;
  Seconds max_age_{};
  Seconds min_validity_{};
  bool folder_sought_ = false;
  std::optional<CacheFolder> folder_;
};

}  // namespace k8s_auth
