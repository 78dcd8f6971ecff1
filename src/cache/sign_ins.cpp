#include "k8s_auth/cache/sign_ins.h"

#include <algorithm>

#include "cache/layout.h"
#include "cache/lock.h"
#include "k8s_auth/cache/entry.h"
#include "k8s_auth/cache/keyring.h"
#include "k8s_auth/cache/store.h"
#include "k8s_auth/crypto/digest.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/log/log.h"
#include "k8s_auth/os/secrets.h"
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

// On Windows, the file's whole text is encrypted for the user's account. Nothing when that fails.
std::optional<std::string> as_stored(const std::string& text) {
  try {
    const auto encrypted = encrypt_for_account(text);
    return encrypted ? to_json_text({{"format", kSignInFormat}, {"dpapi", to_base64(*encrypted)}})
                     : text;
  } catch (const Error& error) {
    log::debug("cache: {}", error.what());
    return std::nullopt;
  }
}

std::string read_stored(const PrivateFolder& folder, const std::string& name) {
  const std::string text = folder.read(name).value_or("");
  const std::string encrypted = text_at(parse_object_or_null(text), "dpapi");
  return encrypted.empty() ? text
                           : decrypt_for_account(from_base64(encrypted).value_or("")).value_or("");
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
                 .subject = text_at(file, "subject"),
                 .client_proof = text_at(file, "client_proof"),
                 .refresh_token = Secret{text_at(file, "refresh_token")},
                 .session = read_token(member(file, "session")),
                 .seal = text_at(file, "seal"),
                 .signed_in_at = from_epoch(integer_at(file, "signed_in_at").value_or(0)),
                 .provider = text_at(file, "provider"),
                 .encrypted = text_at(file, "encrypted")};
  if (format < 1 ||
      (sign_in.refresh_token.empty() && !sign_in.session && sign_in.encrypted.empty())) {
    return std::nullopt;
  }
  if (format == 1) {
    unpack_format_one(sign_in);
  }
  return sign_in;
}

// The members that are never encrypted, so that listing and finding sign-ins needs no keyring.
Json public_members(const SignIn& sign_in, const std::string& provider) {
  return {{"format", kSignInFormat},
          {"provider", provider},
          {"realm", sign_in.realm},
          {"account", sign_in.account},
          {"signed_in_at", to_epoch(sign_in.signed_in_at)}};
}

std::optional<SignIn> decrypt_sign_in(const SignIn& closed, Keyring* keyring) {
  if (keyring == nullptr) {
    return std::nullopt;
  }
  keyring->turn_on_with_key_of(closed.encrypted);
  auto opened =
      parse_sign_in(keyring->decrypt(sign_in_name(closed), closed.encrypted).value_or(""));
  if (opened) {
    opened->encrypted = closed.encrypted;
  }
  return opened;
}

}  // namespace

LockFile lock_for_refresh(const std::function<LockFile()>& open, const Deadline& deadline) {
  for (bool is_first = true;; is_first = false) {
    LockFile file = open();  // anew each time, as a refresh replaces the file
    if (file.try_lock()) {
      return file;
    }
    if (deadline.passed()) {
      deadline.expire("waiting for another run to refresh the same sign-in",
                      "if that run is suspended, resume it or end it; or raise --timeout");
    }
    if (is_first) {
      log::debug("waiting for another run to refresh the sign-in");
    }
    deadline.clock().sleep(Milliseconds{20});
  }
}

std::vector<SignIn> SignIns::list() const {
  const PrivateFolder folder = open_sign_ins(folder_, CacheFolder::Missing::kSkip);
  std::vector<SignIn> found;
  for (const std::string& name : folder.list()) {
    if (auto one = parse_sign_in(is_entry_name(name) ? read_stored(folder, name) : "")) {
      found.push_back(*std::move(one));
    }
  }
  std::sort(found.begin(), found.end(), [](const SignIn& left, const SignIn& right) {
    return std::tie(right.signed_in_at, left.account) < std::tie(left.signed_in_at, right.account);
  });
  return found;
}

std::vector<SignIn> SignIns::in_realm(std::string_view realm) const {
  std::vector<SignIn> found;
  for (const SignIn& one : list()) {
    if (one.realm != realm) {
      continue;
    }
    if (auto opened = one.encrypted.empty() ? one : decrypt_sign_in(one, folder_->keyring)) {
      found.push_back(*std::move(opened));
    }
  }
  return found;
}

bool SignIns::save(const SignIn& sign_in) const {
  Json file = public_members(sign_in, provider_);
  if (sign_in.session) {
    write_token(*sign_in.session, file["session"]);
  } else {
    file["refresh_token"] = sign_in.refresh_token.reveal();
  }
  if (!sign_in.subject.empty()) {
    file["subject"] = sign_in.subject;
  }
  if (!sign_in.client_proof.empty()) {
    file["client_proof"] = sign_in.client_proof;
  }
  if (!sign_in.seal.empty()) {
    file["seal"] = sign_in.seal;
  }
  return write(sign_in, to_json_text(file));
}

// What is encrypted is the whole text that the file would have had, in whichever format.
bool SignIns::write(const SignIn& sign_in, std::string text) const {
  const PrivateFolder folder = open_sign_ins(folder_, CacheFolder::Missing::kCreate);
  const std::string name = sign_in_name(sign_in);
  if (folder && folder_->keyring != nullptr && folder_->keyring->is_on()) {
    Json file = public_members(sign_in, provider_);
    file["encrypted"] = folder_->keyring->encrypt(name, text);
    text = to_json_text(file);
  }
  const auto stored = as_stored(text);
  return folder && stored &&
         (folder.write(name, *stored, true) || folder.overwrite_json(name, *stored));
}

void SignIns::forget(const SignIn& sign_in) const {
  if (const PrivateFolder folder = open_sign_ins(folder_, CacheFolder::Missing::kSkip)) {
    folder.remove(sign_in_name(sign_in));
  }
}

LockFile SignIns::lock(const SignIn& sign_in, const Deadline& deadline) const {
  const PrivateFolder folder = open_sign_ins(folder_, CacheFolder::Missing::kSkip);
  return lock_for_refresh(
      [&] {
        return LockFile{folder, sign_in_name(sign_in), CacheFolder::Missing::kSkip};
      },
      deadline);
}

std::string SignIns::path_of(const SignIn& sign_in) const {
  return in_folder(in_folder(folder_->path(), kSignInsFolder), sign_in_name(sign_in));
}

bool SignIns::encrypt(std::string_view realm, const Deadline& deadline) const {
  bool are_all_written = true;
  for (const SignIn& found : in_realm(realm)) {
    if (!found.encrypted.empty() || folder_->keyring == nullptr || !folder_->keyring->is_on()) {
      continue;
    }
    const LockFile held = lock(found, deadline);
    encrypt_tokens_from(*folder_, realm);  // first, as no later run looks for them
    const std::string text =
        read_stored(open_sign_ins(folder_, CacheFolder::Missing::kSkip), sign_in_name(found));
    if (const auto latest = parse_sign_in(text); latest && latest->encrypted.empty()) {
      are_all_written = write(*latest, text) && are_all_written;
    }
  }
  return are_all_written;
}

std::vector<SignIn> SignIns::end(std::string_view realm, const Deadline& deadline) const {
  std::vector<LockFile> held;
  for (const SignIn& found : in_realm(realm)) {
    try {
      held.push_back(lock(found, deadline));
    } catch (const Error& error) {
      log::debug("signing out all the same: {}", error.what());  // that run then saves nothing
    }
  }
  std::vector<SignIn> ended = in_realm(realm);
  for (const SignIn& sign_in : ended) {
    forget(sign_in);
  }
  if (folder_ != nullptr) {
    drop_tokens_from(*folder_, realm);
  }
  return ended;
}

bool SignIns::prompt_in_turn(std::string_view realm, const Deadline& deadline,
                             const std::function<void()>& prompt) const {
  const PrivateFolder folder = open_sign_ins(folder_, CacheFolder::Missing::kCreate);
  std::optional<KeyLock> lock;
  try {
    wait_for_turn(lock, folder, to_hex(sha256(realm)), deadline);
  } catch (const Error&) {
    return false;
  }
  prompt();
  return true;
}

}  // namespace k8s_auth
