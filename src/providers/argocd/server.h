#pragma once

#include <optional>
#include <string>

#include "k8s_auth/providers/common/home_cluster.h"
#include "k8s_auth/providers/common/login.h"
#include "providers/argocd/cli_defaults.h"

namespace k8s_auth::argocd {

// The way to Argo CD's API: its own address, or the service proxy of the cluster that it runs in.
class Server {
 public:
  // Faults and warnings are noted in `settings`.
  Server(SettingsReader& settings, CliDefaults& defaults);

  [[nodiscard]] bool is_proxied() const { return !name_space_.empty(); }

  // A proxied server needs this before the functions below.
  void go_through(const HomeCluster& home) { home_ = home; }

  [[nodiscard]] std::string address() const;  // printable
  [[nodiscard]] CacheKey cache_key(const FileAccess& files) const;

  // Each returns only what Argo CD answered. All but the first are repeatable.
  [[nodiscard]] Response post_once(std::string_view path, std::string body, const Io& io) const;
  [[nodiscard]] Response post_form(std::string_view path, const Fields& fields, const Io& io) const;
  [[nodiscard]] Response get(std::string_view path, const Secret& token, const Io& io) const;

 private:
  void read_address(const Value& address, SettingsReader& settings, CliDefaults& defaults);
  [[nodiscard]] Request request(std::string method, std::string_view path, std::string body,
                                const Io& io) const;
  [[nodiscard]] Response send(const Request& request, const Io& io) const;
  [[nodiscard]] Response send_through_cluster(Request request, const Io& io) const;
  [[nodiscard]] std::string proxy_path(std::string_view kind, std::string_view name,
                                       int port) const;
  [[nodiscard]] std::string service_path() const;
  [[nodiscard]] std::optional<Diagnostic> proxy_failure(const Response& response,
                                                        std::string_view kind,
                                                        std::string_view name) const;

  std::string base_;  // a URL, or a path in the cluster's API
  bool insecure_ = false;
  bool plaintext_ = false;
  std::string name_space_;
  std::string service_;
  std::optional<HomeCluster> home_;
};

}  // namespace k8s_auth::argocd
