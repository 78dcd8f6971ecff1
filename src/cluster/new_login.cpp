#include "cluster/new_login.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cluster/objects.h"
#include "cluster/secret_edits.h"
#include "k8s_auth/data/yaml_editor.h"
#include "k8s_auth/generate/entry.h"
#include "k8s_auth/generate/settings.h"
#include "k8s_auth/identity/settings.h"
#include "k8s_auth/kube/cluster_secret.h"
#include "k8s_auth/kube/rbac.h"
#include "k8s_auth/login/attempt.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/login/sources.h"
#include "k8s_auth/os/system.h"
#include "k8s_auth/settings/flags.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"

namespace k8s_auth::cluster {
namespace {

constexpr std::string_view kAccountSource = "service-account:";
constexpr const char* kForSecretNote = "argocd-k8s-auth/cluster-secret";
constexpr const char* kForServerNote = "argocd-k8s-auth/server";

struct Proposal {
  std::string_view cloud;
  std::string_view product;
  std::string_view ids;
  std::string_view flags;
};

constexpr auto kProposals = std::to_array<Proposal>({
    {"aws", "EKS", "the cluster's name and region in EKS, and the ARN of an IAM role for Argo CD",
     R"(--cluster-name "${CLUSTER_NAME:?}" --region "${REGION:?}" --role-arn "${ROLE_ARN:?}" )"
     "--session-name argocd"},
    {"azure", "AKS", "the tenant's id, and the client id of a managed identity or an application",
     R"(--tenant-id "${TENANT_ID:?}" --client-id "${CLIENT_ID:?}")"},
    {"gcp", "GKE", "the full name of a workload identity pool's provider",
     R"(--workload-identity-provider "${PROVIDER:?projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/NAME}")"},
});

std::string default_account(const Member& member) { return object_name("deploy-", member.handle); }

void propose_clouds_login(const Job& job, const std::string& source) {
  const std::string host = parse_url(job.member.cluster.server).value_or(Url{}).host;
  for (const Proposal& each : kProposals) {
    if (std::ranges::none_of(find_provider(each.cloud)->server_domains,
                             [&](std::string_view domain) { return host.ends_with(domain); })) {
      continue;
    }
    fail(
        {.code = Exit::kMissing,
         .message = fmt::format("this is a cluster of {}, so its login is {}, which needs some ids",
                                each.product, each.cloud),
         .notes = {fmt::format("it needs {}", each.ids)},
         .help = "give the login after --; the plan then shows what the cloud must be given",
         .blocks = {{"set the variables, and run",
                     fmt::format("{} -- \\\n  {} --identity-from {} \\\n  {}", job.plan.again,
                                 each.cloud, source, each.flags),
                     true}}});
  }
}

std::vector<Assignment> flags_of_login(const std::vector<std::string>& words) {
  SettingList table = generate::login_flags();
  table.push_back(&generate::kExecVariable);
  ParsedArguments parsed = parse_arguments(words, table);
  if (parsed.words.size() != 1) {
    fail({.code = Exit::kUsage, .message = "after --, each value needs its flag"});
  }
  return std::move(parsed.flags);
}

Json secret_from_generate(const Provider* provider, std::vector<Assignment> flags, const Job& job) {
  flags.push_back({std::string{generate::kFormat.flag}, "json"});
  // A secret is let through here, to be refused in words that fit these commands.
  flags.push_back({std::string{generate::kIncludeSecrets.flag}, "true"});
  flags.push_back({std::string{generate::kExecCommand.flag}, job.fleet.order.command});
  SettingsReader settings{
      Settings{}.with({.rank = Layer::Rank::kCommandLine, .assignments = std::move(flags)}),
      FileAccess{job.fleet.deadline}};
  Json secret = parse_json(generate::generate_entry(generate::Target::kSecret, provider, settings),
                           "the new Secret");
  const Json values = object_at(secret, "stringData");
  for (const auto& item : values.items()) {
    secret["data"][item.key()] = to_base64(item.value().get<std::string>());
  }
  secret.erase("stringData");
  return secret;
}

Settings settings_in(const NewLogin& login) {
  const ExecStanza& stanza = login.cluster.exec.value();
  return StanzaLogin{.flags = read_all_flags(stanza, settings_of(login.provider)),
                     .variables = {.assignments = stanza.environment}}
      .as_settings();
}

// We could only try such a login as whoever runs us, and would give the rights to that person.
void refuse_login_of_pod(const NewLogin& login) {
  const Settings settings = settings_in(login);
  if (!settings.peek(identity::kFrom) &&
      std::ranges::none_of(login.provider->names_identity, [&](const Setting* each) {
        return each != nullptr && settings.peek(*each);
      })) {
    fail({.code = Exit::kMissing,
          .message = "this login takes the identity of the machine that it runs on, so it cannot "
                     "be tried from here",
          .help = "add --identity-from service-account:NAME to it, or run this command in Argo "
                  "CD's pod"});
  }
}

Json hub_account(const Job& job, const NewLogin& login) {
  Json account = own_object("v1", "ServiceAccount", login.account_space, login.account);
  if (login.is_default) {
    account["metadata"]["annotations"] = {
        {kForSecretNote, job.member.cluster.secret_name},
        {kForServerNote, printable_url(job.member.cluster.server)}};
  }
  return account;
}

// The job of examples/watching tries each cluster's login, and could read the old credential.
std::vector<std::string> requesters(const Job& job) {
  constexpr const char* kWatcher = "argocd-k8s-auth-doctor";
  Hub& hub = job.fleet.hub;
  std::vector<std::string> accounts = accounts_of(hub.workloads());
  if (!hub.listed(core_path(hub.space(), "serviceaccounts"), kWatcher).is_null()) {
    accounts.emplace_back(kWatcher);
  }
  return accounts;
}

std::array<Json, 2> token_grant(const Job& job, const NewLogin& login) {
  const std::string name = "request-token-of-" + login.account;
  const std::string version = fmt::format("{}/v1", rbac::kGroup);
  Json role = own_object(version, "Role", login.account_space, name);
  role["rules"].push_back({{"apiGroups", Json::array({""})},
                           {"resources", Json::array({"serviceaccounts/token"})},
                           {"verbs", Json::array({"create"})},
                           {"resourceNames", Json::array({login.account})}});
  Json binding = own_object(version, "RoleBinding", login.account_space, name);
  binding["roleRef"] = {{"apiGroup", rbac::kGroup}, {"kind", "Role"}, {"name", name}};
  for (const std::string& account : requesters(job)) {
    binding["subjects"].push_back(
        {{"kind", "ServiceAccount"}, {"name", account}, {"namespace", job.fleet.hub.space()}});
  }
  return {role, binding};
}

// If the object exists, its list `field` gains the wanted entries, and keeps any others.
void plan_own_object(Job& job, const Json& wanted, const char* field, std::string_view purpose) {
  const Json& found = job.fleet.hub.listed(collection_of(wanted), name_in(wanted));
  if (found.is_null()) {
    job.on_hub(fmt::format("create the {}{}", title_of(wanted), purpose),
               [&job, wanted] { create_or_find(job.hub, wanted); });
    return;
  }
  if (!is_own(found) || !same_values(member(found, "roleRef"), member(wanted, "roleRef"))) {
    refuse_to_take_over(
        wanted, "delete it if nothing needs it, or name another account in a login after --");
  }
  Json mended = found;
  for (const Json& entry : member(wanted, field)) {
    if (std::ranges::none_of(array_at(found, field),
                             [&](const Json& each) { return same_values(each, entry); })) {
      mended[field].push_back(entry);
    }
  }
  if (mended != found) {
    job.on_hub(fmt::format("update the {}{}", title_of(wanted), purpose),
               [&job, path = path_of(wanted), mended] { job.hub.update(path, mended); });
  }
}

Secret request_hub_token(Job& job, const NewLogin& login) {
  constexpr int kShortestLife = 600;
  const Json request{
      {"spec",
       {{"audiences", Json::array({login.audience})}, {"expirationSeconds", kShortestLife}}}};
  const std::string path =
      core_path(login.account_space, "serviceaccounts/" + percent_encode(login.account) + "/token");
  try {
    const Json reply = api_reply(job.hub.ask(path, request), "for a token of " + login.subject());
    return Secret{text_at(member(reply, "status"), "token")};
  } catch (Error& error) {
    error.first().origin = kHub;
    throw;
  }
}

}  // namespace

Json NewLogin::plugin() const {
  return member(parse_object_or_null(value_in(secret, "config")), "execProviderConfig");
}

std::string NewLogin::subject() const {
  return fmt::format("{}{}:{}", rbac::kAccountPrefix, account_space, account);
}

std::string NewLogin::text() const {
  std::vector<std::string> words;
  std::ranges::transform(cluster.exec.value().arguments, std::back_inserter(words), shell_quote);
  return join(words, " ");
}

NewLogin choose_login(const Job& job, std::vector<Assignment> flags) {
  std::vector<std::string> words = job.fleet.order.login;
  const bool is_default = words.empty();
  if (is_default) {
    // With its namespace, the account is also found by a login or a `doctor` outside the pod.
    const std::string source =
        fmt::format("{}{}/{}", kAccountSource, job.fleet.hub.space(), default_account(job.member));
    propose_clouds_login(job, source);
    words = {"jwt", "--identity-from", source};
  }
  std::ranges::move(flags_of_login(words), std::back_inserter(flags));
  NewLogin login =
      login_in(job, secret_from_generate(find_provider(words.front()), std::move(flags), job));
  login.is_default = is_default;
  if (const auto stored = doctor::stored_credentials(login.cluster); !stored.empty()) {
    fail({.code = Exit::kInvalid,
          .message =
              fmt::format("the new login would store a credential too: {}", stored.front().field),
          .help = "use --identity-from service-account:NAME in its place"});
  }
  if (!job.fleet.hub.is_reached_as_pod()) {
    refuse_login_of_pod(login);
  }
  return login;
}

NewLogin login_in(const Job& job, Json secret) {
  NewLogin login{.secret = std::move(secret)};
  login.cluster = read_cluster_secret(login.secret, "the new login");
  login.provider = provider_of(login.cluster.exec.value());
  const Io io{.deadline = job.fleet.deadline};
  SettingsReader settings{settings_in(login), FileAccess{io.deadline, true}};
  if (login.provider->adapt != nullptr) {
    settings.continue_with(login.provider->adapt(settings));
  }
  const std::string source = settings.peek(identity::kFrom).text;
  if (source.starts_with(kAccountSource)) {
    const auto parts = split(std::string_view{source}.substr(kAccountSource.size()), '/');
    login.account = parts.back();
    login.account_space = parts.size() == 2 ? std::string{parts.front()} : job.fleet.hub.space();
    const Value audience = settings.peek(identity::kAudience);
    login.audience = audience ? audience.text : login.provider->exchanger(settings, io).audience;
  }
  return login;
}

std::vector<std::string> subjects_to_trust(const Job& job, const NewLogin& login) {
  Hub& hub = job.fleet.hub;
  std::vector<std::string> subjects{login.subject()};
  for (const Member& other : hub.members()) {
    if (other.secret.is_null() || other.cluster.server != job.member.cluster.server ||
        other.cluster.secret_name == job.member.cluster.secret_name) {
      continue;
    }
    const std::string account = default_account(other);
    const bool is_to_come = login.is_default && other.stage() == doctor::Stage::kStored &&
                            std::ranges::count(job.fleet.chosen, &other) > 0;
    if (is_to_come || annotation_in(hub.listed(core_path(hub.space(), "serviceaccounts"), account),
                                    kForServerNote) == printable_url(other.cluster.server)) {
      subjects.push_back(fmt::format("{}{}:{}", rbac::kAccountPrefix, hub.space(), account));
    }
  }
  return subjects;
}

void plan_account(Job& job, const NewLogin& login) {
  if (login.account.empty()) {
    return;
  }
  const Json account = hub_account(job, login);
  const auto [role, binding] = token_grant(job, login);
  job.plan.files.push_back({"hub.yaml", to_yaml_documents(std::array{account, role, binding})});

  const Json& found = job.fleet.hub.listed(collection_of(account), login.account);
  const auto is_as_wanted = [&](const char* note) {
    return annotation_in(found, note) == annotation_in(account, note);
  };
  if (found.is_null()) {
    job.on_hub("create the " + title_of(account),
               [&job, account] { create_or_find(job.hub, account); });
  } else if (login.is_default && (!is_as_wanted(kForSecretNote) || !is_as_wanted(kForServerNote))) {
    refuse_to_take_over(
        account,
        fmt::format("name the account to use: `{} -- jwt --identity-from service-account:NAME`",
                    for_users_shell(job.plan.again)));
  }
  plan_own_object(job, role, "rules", ", which allows requesting that account's token");
  plan_own_object(job, binding, "subjects", " for " + join(requesters(job), ", "));
}

void log_in(Job& job, const NewLogin& login) {
  Cluster cluster = login.cluster;
  if (!login.account.empty()) {
    // We ask the hub ourselves, since its context may use a plugin that a login would not run.
    constexpr std::string_view kHolder = "HUB_ACCOUNT_TOKEN";
    ExecStanza& stanza = cluster.exec.value();
    append_flag(stanza.arguments, identity::kFrom, fmt::format("env:{}", kHolder));
    stanza.environment.push_back({std::string{kHolder}, request_hub_token(job, login).reveal()});
  }
  Attempt attempt{settings_to_hand_down(job.fleet.settings, false), job.fleet.deadline.renewed()};
  attempt.configure(nullptr, &cluster);
  attempt.resolve();
  const Grant grant =
      attempt.exchange([](const std::string& /*key*/, const auto& run) { return run(); });
  job.new_one = job.open({.bearer_token = grant.token.bearer()});
}

}  // namespace k8s_auth::cluster
