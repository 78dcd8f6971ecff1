#include "doctor/compare/compared_identity.h"

#include <algorithm>
#include <array>

#include "doctor/checks/cluster.h"
#include "k8s_auth/crypto/jwt.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/log/log.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::doctor {
namespace {

struct Trait {
  std::string_view key;
  std::string_view label;
};

// `extra` is left out: it holds the ids of the session and of the credential.
constexpr auto kUserTraits =
    std::to_array<Trait>({{"username", "user"}, {"uid", "uid"}, {"groups", "groups"}});

constexpr auto kClaimTraits = std::to_array<Trait>({{"sub", "subject"},
                                                    {"iss", "issuer"},
                                                    {"aud", "audience"},
                                                    {"oid", "object id"},
                                                    {"email", "e-mail"},
                                                    {"groups", "groups"}});

std::string steady(std::string_view name, const Attempt& attempt) {
  const Provider* provider = attempt.provider();
  return provider != nullptr && provider->steady_name != nullptr ? provider->steady_name(name)
                                                                 : std::string{name};
}

Holder holder_in(const Json& object, std::span<const Trait> traits, const Attempt& attempt) {
  Holder holder;
  for (const auto& [key, label] : traits) {
    std::vector<std::string> values;
    for (const Json& value : member(object, key)) {  // a scalar yields itself
      if (value.is_string()) {
        values.push_back(steady(value.get<std::string>(), attempt));
      }
    }
    std::ranges::sort(values);
    holder.traits.push_back({std::string{label}, join(values, ", ")});
  }
  return holder.traits.front().text.empty() ? Holder{} : holder;
}

}  // namespace

std::optional<Holder> holder_by_cluster(const Cluster& cluster, const Secret& token,
                                        const Attempt& attempt, const Plan& plan) {
  Evidence evidence = attempt.evidence();
  evidence.token = token;
  try {
    const Visit visit{cluster, evidence, plan, plan.deadline.renewed()};
    Holder holder = holder_in(visit.user_info(), kUserTraits, attempt);
    return holder.traits.empty() ? std::nullopt : std::optional{holder};
  } catch (const Error& error) {
    log::debug("the cluster did not name a token's user: {}", error.what());
    return error.code() == Exit::kClusterUnauthorized ? std::optional{Holder{.is_refused = true}}
                                                      : std::nullopt;
  }
}

Holder holder_by_token(const Secret& token, Attempt& attempt, const Plan& plan) {
  const auto ask_holder = attempt.provider()->ask_holder;
  if (ask_holder == nullptr) {
    return holder_in(jwt_payload(token.reveal()), kClaimTraits, attempt);
  }
  SettingsReader unjudged = attempt.settings();
  Io io{.transport = attempt.io().transport, .deadline = plan.deadline.renewed()};
  try {
    return holder_in(Json{{"username", ask_holder(unjudged, token, io)}}, kUserTraits, attempt);
  } catch (const Error& error) {
    log::debug("the provider did not name a token's holder: {}", error.what());
    return {};
  }
}

}  // namespace k8s_auth::doctor
