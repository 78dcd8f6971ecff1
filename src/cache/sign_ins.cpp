#include "k8s_auth/cache/sign_ins.h"

#include <algorithm>

#include "cache/layout.h"
#include "cache/lock.h"
#include "k8s_auth/cache/entry.h"
#include "k8s_auth/crypto/digest.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/util/encoding.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

// Released. Later formats may add members, and must go on reading these.
constexpr int kSignInFormat = 2;

// Not under the folder's key, so that losing that key loses no sign-in.
std::string sign_in_name(const SignIn& sign_in) {
  return to_hex(sha256(to_json_text({sign_in.realm, to_lower(sign_in.account)}))) + ".json";
}

PrivateFolder open_sign_ins(const CacheFolder* folder, CacheFolder::Missing missing) {
  return folder == nullptr || folder->is_temporary() ? PrivateFolder{}
                                                     : folder->subfolder(kSignInsFolder, missing);
}

// Format 1 packed each kind of sign-in into `refresh_token`.
void unpack_format_one(SignIn& sign_in) {
  const std::string packed = sign_in.refresh_token.reveal();
  const auto words = split(packed, ' ');
  if (sign_in.realm.starts_with("MFA session ")) {
    const Json keys = parse_object_or_null(packed);
    sign_in.refresh_token = {};
    sign_in.session =
        Token{sigv4::Keys{text_at(keys, "AccessKeyId"), Secret{text_at(keys, "SecretAccessKey")},
                          Secret{text_at(keys, "SessionToken")}},
              parse_time(text_at(keys, "Expiration")).value_or(TimePoint{})};
  } else if (words.size() > 1 && sign_in.realm.ends_with(" by password")) {  // SEAL TOKEN
    constexpr std::string_view kSlow = "scrypt:";
    sign_in.refresh_token = Secret{packed.substr(words[0].size() + 1)};
    if (words[0].starts_with(kSlow)) {
      sign_in.seal = words[0].substr(kSlow.size());
    } else {
      sign_in.quick_seal = words[0];
    }
  } else if (words.size() > 2 && words[0] == "until") {  // until EXPIRY TOKEN
    sign_in.refresh_token = {};
    sign_in.session = Token{Secret{packed.substr(words[0].size() + words[1].size() + 2)},
                            from_epoch(parse_integer(words[1]).value_or(0))};
  }
}

std::optional<SignIn> parse_sign_in(std::string_view text) {
  const Json file = parse_object_or_null(text);
  const auto format = integer_at(file, "format");
  SignIn sign_in{.realm = text_at(file, "realm"),
                 .account = text_at(file, "account"),
                 .refresh_token = Secret{text_at(file, "refresh_token")},
                 .session = read_token(member(file, "session")),
                 .seal = text_at(file, "seal"),
                 .signed_in_at = from_epoch(integer_at(file, "signed_in_at").value_or(0)),
                 .provider = text_at(file, "provider")};
  if (format < 1 || (sign_in.refresh_token.empty() && !sign_in.session)) {
    return std::nullopt;
  }
  if (format == 1) {
    unpack_format_one(sign_in);
  }
  return sign_in;
}

}  // namespace

std::vector<SignIn> SignIns::list() const {
  const PrivateFolder folder = open_sign_ins(folder_, CacheFolder::Missing::kSkip);
  std::vector<SignIn> found;
  for (const std::string& name : folder.list()) {
    if (auto one = parse_sign_in(is_entry_name(name) ? folder.read(name).value_or("") : "")) {
      found.push_back(*std::move(one));
    }
  }
  std::sort(found.begin(), found.end(), [](const SignIn& left, const SignIn& right) {
    return std::tie(right.signed_in_at, left.account) < std::tie(left.signed_in_at, right.account);
  });
  return found;
}

std::vector<SignIn> SignIns::in_realm(std::string_view realm) const {
  std::vector<SignIn> found = list();
  std::erase_if(found, [realm](const SignIn& one) { return one.realm != realm; });
  return found;
}

bool SignIns::save(const SignIn& sign_in) const {
  const PrivateFolder folder = open_sign_ins(folder_, CacheFolder::Missing::kCreate);
  Json file{{"format", kSignInFormat},
            {"provider", provider_},
            {"realm", sign_in.realm},
            {"account", sign_in.account},
            {"signed_in_at", to_epoch(sign_in.signed_in_at)}};
  if (sign_in.session) {
    write_token(*sign_in.session, file["session"]);
  } else {
    file["refresh_token"] = sign_in.refresh_token.reveal();
  }
  if (!sign_in.seal.empty()) {
    file["seal"] = sign_in.seal;
  }
  const std::string name = sign_in_name(sign_in);
  const std::string text = to_json_text(file);
  return folder && (folder.write(name, text, true) || folder.overwrite_json(name, text));
}

void SignIns::forget(const SignIn& sign_in) const {
  if (const PrivateFolder folder = open_sign_ins(folder_, CacheFolder::Missing::kSkip)) {
    folder.remove(sign_in_name(sign_in));
  }
}

LockFile SignIns::file_of(const SignIn& sign_in) const {
  return {open_sign_ins(folder_, CacheFolder::Missing::kSkip), sign_in_name(sign_in),
          CacheFolder::Missing::kSkip};
}

bool SignIns::prompt_in_turn(std::string_view realm, const Deadline& deadline,
                             const std::function<void()>& prompt) const {
  const PrivateFolder folder = open_sign_ins(folder_, CacheFolder::Missing::kCreate);
  std::optional<KeyLock> lock;
  try {
    while (!lock || lock->outcome() != KeyLock::Outcome::kOurTurn) {
      lock.emplace(folder, to_hex(sha256(realm)), deadline);
    }
  } catch (const Error&) {
    return false;
  }
  prompt();
  return true;
}

}  // namespace k8s_auth
