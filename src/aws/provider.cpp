#include "k8s_auth/aws/provider.h"

#include <fmt/core.h>

#include <utility>

#include "k8s_auth/aws/chain.h"
#include "k8s_auth/aws/eks_token.h"
#include "k8s_auth/aws/errors.h"
#include "k8s_auth/aws/settings.h"

namespace k8s_auth::aws {
namespace {

// Everything that follows the source.
struct Target {
  std::string cluster;
  Region region;
  std::vector<Role> roles;
  Endpoint sts;  // set when there are roles
};

std::string read_cluster(Settings& settings) {
  const Value id = settings.get(kClusterId);
  const Value name = id ? settings.get(kClusterName) : settings.require(kClusterName);
  if (Diagnostic* fault = settings.fault_of(kClusterName); fault != nullptr && !name) {
    fault->help = kClusterName.remedy;  // Argo CD passes the flag even when it has no name for it
  }
  if (id && name && id.text != name.text) {
    settings.reject(kClusterId, id,
                    {.code = Exit::kInvalid,
                     .message = "--cluster-id and --cluster-name name different clusters",
                     .help = "pass one of the two"});
  }
  if (name.text.starts_with("arn:")) {
    settings.warn({.message = "the cluster's name is an ARN, which EKS will not accept",
                   .origin = name.origin,
                   .help = "use only the part after cluster/"});
  }
  return id ? id.text : name.text;
}

std::optional<Role> read_last_role(Settings& settings) {
  if (const Value arn = read_role_arn(settings, kRoleArn)) {
    return Role{.arn = arn.text,
                .session_name = settings.get(kSessionName).text,
                .external_id = Secret{settings.get(kExternalId).text}};
  }
  for (const Setting* setting : {&kSessionName, &kExternalId}) {
    // A variable is there for all clusters, with a role or without.
    if (const Value value = settings.peek(*setting); value && value.is_flag()) {
      settings.warn({.message = value.source + " has no effect without --role-arn"});
    }
  }
  return std::nullopt;
}

void add_role(Login& login, const Role& role, const Endpoint& sts) {
  if (login.identity == role.arn) {
    login.doubts.push_back(
        {.message = "the role assumes itself, which works only if its trust policy names it",
         .help = "drop --role-arn (roleARN in awsAuthConfig): the credentials have it already"});
  }
  doubt_partition(sts, role, login);
  login.facts.push_back({"assumes", role.arn});
  login.identity = role.arn;
  if (login.endpoint.empty()) {
    login.endpoint = sts.url;
  }
  if (login.cache_key) {
    sts.extend(*login.cache_key);
    role.extend(*login.cache_key);
  }
  login.exchange = [caller = std::move(login.exchange), role, sts](Io& io) {
    return assume_role(sts, role, caller(io), io);
  };
}

// The cluster stays out of the cache key, so all clusters behind one role share its keys.
Login eks_login(Login login, const Target& target) {
  for (const Role& role : target.roles) {
    add_role(login, role, target.sts);
  }
  if (login.endpoint.empty()) {
    login.cache_key.reset();  // no request would be saved
  }
  login.facts.push_back({"cluster name", target.cluster});
  login.facts.push_back({"token host", token_host(target.region)});
  login.present = [cluster = target.cluster, region = target.region](const Token& keys, Io& io) {
    Token token = sign_eks_token(keys, cluster, region, io.now());
    if (token.value.reveal().size() > kLongestEksToken) {
      io.warn({.message = fmt::format("the token is longer than the {} bytes that clusters accept",
                                      kLongestEksToken),
               .help = "give the session fewer tags or a shorter policy"});
    }
    return token;
  };
  login.unauthorized_help = fmt::format(
      "check that \"{}\" is the cluster's name in EKS, that this identity has an access entry or "
      "an aws-auth mapping there, and that its keys are valid",
      target.cluster);
  return login;
}

// For a source whose identity cannot be told locally, the keys that it yields are the cache key.
Login eks_login_after_fetch(const Login& source, const Target& target) {
  Login pending = eks_login(source, target);
  pending.exchange = nullptr;
  pending.present = nullptr;
  pending.complete = [source, target](Io& io) {
    Token keys = source.exchange(io);
    Login fetched = source;
    fetched.cache_key = CacheKey{keys.value.reveal()};
    fetched.exchange = [keys = std::move(keys)](Io& /*io*/) { return keys; };
    return eks_login(std::move(fetched), target);
  };
  return pending;
}

Login resolve_eks(Settings& settings, const Io& io) {
  Target target{.cluster = read_cluster(settings)};
  const std::optional<Role> last_role = read_last_role(settings);
  Config config{settings};
  target.region = choose_sts_region(config);

  Chain chain = choose_chain(config, target.region, io.now());
  target.roles = std::move(chain.roles);
  if (last_role) {
    target.roles.push_back(*last_role);
  }
  if (!target.roles.empty()) {
    target.sts = find_sts(config, target.region);
  } else if (chain.source.endpoint.empty()) {
    // Signing is offline, so no refusal will come that the doubts could explain.
    for (Diagnostic& doubt : std::exchange(chain.source.doubts, {})) {
      settings.warn(std::move(doubt));
    }
  }
  settings.raise_faults();

  return chain.source.cache_key || target.roles.empty()
             ? eks_login(std::move(chain.source), target)
             : eks_login_after_fetch(chain.source, target);
}

}  // namespace

const Provider& provider() {
  static const Provider aws_provider{
      .command = "aws",
      .cloud = "aws",
      .summary = "Print a token for an Amazon EKS cluster",
      .examples =
          "argocd-k8s-auth aws --cluster-name prod\n"
          "argocd-k8s-auth aws --cluster-name prod --role-arn "
          "arn:aws:iam::123456789012:role/argocd\n"
          "argocd-k8s-auth aws --cluster-name prod --profile dev --region eu-west-1\n",
      .settings = kSettings,
      .errors = known_errors(),
      .resolve = resolve_eks};
  return aws_provider;
}

}  // namespace k8s_auth::aws
