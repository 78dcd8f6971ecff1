#include "k8s_auth/providers/common/evidence.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/data/json.h"
#include "k8s_auth/providers/common/provider.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"

namespace k8s_auth {
namespace {

// Past the last layer for a value that none supplied.
auto layer_of(const Settings& settings, const Value& value) {
  return std::ranges::find_if(settings.layers(), [&](const Layer& layer) {
    const Assignment* assignment = layer.find(trim(value.source, "-"));
    return assignment != nullptr && layer.origin_of(*assignment) == value.origin;
  });
}

}  // namespace

bool is_private_host(std::string_view host) {
  const auto parts = split(host, '.');
  if (parts.size() == 4 && parse_integer(parts[3])) {
    const auto second = parse_integer(parts[1]);
    return parts[0] == "10" || (parts[0] == "192" && second == 168) ||
           (parts[0] == "172" && second >= 16 && second <= 31) ||
           (parts[0] == "100" && second >= 64 && second <= 127);
  }
  if (contains(host, ":")) {
    return trim(host, "[").starts_with("fd");
  }
  return host.starts_with("kubernetes.default") || host.ends_with(".svc") ||
         host.ends_with(".local") || host.ends_with(".internal");
}

bool Evidence::has_code(std::initializer_list<std::string_view> provider_codes) const {
  return std::ranges::count(provider_codes, fault.provider_code) > 0;
}

std::string Evidence::fact(std::string_view label) const {
  const std::vector<Fact> facts = login.facts();
  const auto found = std::ranges::find(facts, label, &Fact::label);
  return found == facts.end() ? "" : found->text;
}

Json Evidence::claims() const { return jwt_payload(token.reveal()); }

bool Evidence::is_stored() const {
  return cluster != nullptr && (!cluster->exec || cluster->has_static_credential());
}

std::string_view Evidence::stored_token() const {
  return is_stored() ? std::string_view{token.reveal()} : "";
}

std::string_view Evidence::ca_field() const {
  return for_argocd ? "tlsClientConfig.caData" : "certificate-authority-data";
}

bool Evidence::may_be_another_identity() const {
  return !has_failed() || is_refusal(fault) || fault.code == Exit::kNeedsPerson ||
         fault.code == Exit::kClusterUnauthorized || fault.code == Exit::kClusterForbidden ||
         (fault.code == Exit::kMissing && fault.setting.empty());
}

bool Evidence::is_served_by(const Provider& cloud) const {
  return std::ranges::any_of(cloud.server_domains,
                             [this](std::string_view domain) { return host.ends_with(domain); });
}

bool Evidence::has_private_issuer() const {
  if (!presented || !presented->claims) {
    return false;
  }
  const std::string& name = presented->claims->issuer;
  return name == "kubernetes/serviceaccount" ||
         is_private_host(parse_url(name).value_or(Url{}).host);
}

bool Evidence::was_meant(const Value& unused, const Value& winner) const {
  const auto layer = layer_of(settings, unused);
  return unused && layer != settings.layers().end() && layer <= layer_of(settings, winner) &&
         (has_failed() || layer->from_cluster);
}

Verdict chosen_by_tool(std::string_view choice, std::span<const std::string> others,
                       std::string_view variable) {
  if (others.empty()) {
    return {};
  }
  return Advice{.cause = fmt::format("{}; this machine also has {}", choice,
                                     quote_outside(join(others, ", "))),
                .remedy = fmt::format("if this cluster needs another identity, name it with {} in "
                                      "the stanza's `env`",
                                      variable),
                .certainty = Certainty::kLikely,
                .is_conditional = true};
}

Block grant_block(const Evidence& evidence, const std::string& group) {
  const Denial& denial = evidence.denial;
  Block block{fmt::format("to grant it{}, as an administrator of {}",
                          group.empty() ? "" : " to the group " + group, evidence.host),
              "", true};
  if (denial.lacks_namespace) {
    for (const std::string& space : denial.grants.front().namespaces) {
      block.text += fmt::format("{} create namespace {}\n", denial.kubectl, shell_quote(space));
    }
  }
  for (rbac::Grant grant : denial.grants) {
    if (!group.empty()) {
      grant.subjects = {{"Group", group}};
    }
    block.text += rbac::grant_commands(grant, denial.kubectl);
  }
  return block;
}

}  // namespace k8s_auth
