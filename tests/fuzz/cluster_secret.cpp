#include "k8s_auth/kube/cluster_secret.h"
#include "fuzz.h"
#include "k8s_auth/log/render.h"
#include "k8s_auth/login/attempt.h"
#include "k8s_auth/util/unicode.h"

// A Secret or a `config`, and then its args and env as `doctor --lint` takes them.
void k8s_auth::try_input(std::string_view input) {
  std::vector<Cluster> clusters(1);
  read_config_text(input, clusters.front());
  allow_diagnosis(
      [&] { parse_cluster_secrets(decode_text(std::string{input}), "fuzz", clusters); });
  for (const Cluster& cluster : clusters) {
    for (const Diagnostic& diagnostic : cluster.diagnostics) {
      insist(to_line(diagnostic).find('\n') == std::string::npos);
    }
    allow_diagnosis([&] {
      Attempt attempt{Settings{}, Deadline{real_clock(), Seconds{20}}, true};
      attempt.configure(nullptr, &cluster);
      attempt.io().transport = [](const Request&, const Deadline&) -> Response { std::abort(); };
      attempt.resolve();
    });
  }
}
