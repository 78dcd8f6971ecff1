// What only Windows' sources in os/ do.
#include <gmock/gmock.h>

#include <thread>

#include "k8s_auth/cache/sign_ins.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/os/secrets.h"
#include "k8s_auth/os/user_file.h"
#include "os/windows/native.h"
#include "random_text.h"
#include "world.h"

namespace k8s_auth {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Words = std::vector<std::string>;

TEST(WindowsPaths, HaveDrivesSharesAndEitherSeparator) {
  for (const char* path : {R"(C:\a)", "c:/a", R"(\\host\share)", "/var/run"}) {
    EXPECT_TRUE(is_absolute(path)) << path;
  }
  for (const char* path : {"C:a", R"(a\b)", ""}) {
    EXPECT_FALSE(is_absolute(path)) << path;
  }
  EXPECT_EQ(base_name(R"(C:\a/b\c)"), "c");
  EXPECT_EQ(parent_folder(R"(C:\a)"), R"(C:\)");
  EXPECT_EQ(in_folder(R"(C:\)", "a/b"), R"(C:\a\b)");
  EXPECT_EQ(program_name(R"(C:\Program Files\KubeLogin.EXE)"), "kubelogin");
  EXPECT_THAT(split_path_list(R"(C:\a;"D:\b;c";)"), ElementsAre(R"(C:\a)", R"(D:\b;c)", ""));
}

class OnWindows : public World {
 protected:
  static ProgramResult run(Words arguments, Words environment = {}) {
    Deadline deadline{real_clock(), Seconds{60}};
    for (const std::string_view entry : process_environment()) {
      environment.emplace(environment.begin(), entry);
    }
    return run_program({.name = "the helper",
                        .arguments = std::move(arguments),
                        .environment = std::move(environment),
                        .limit = Seconds{60}},
                       deadline);
  }

  static Words received_by(Words start, const Words& words) {
    start.insert(start.end(), words.begin(), words.end());
    return Json::parse(run(start).output).get<Words>();
  }

  std::string helper = in_folder(helpers_folder(), "test-helper.exe");
  std::string batch_file = write("a b & c/tool.cmd", "@\"" + helper + "\" print %*\r\n");
};

TEST_F(OnWindows, AProgramGetsEachArgumentAsItIs) {
  RandomText random{7};
  Words words{"", "\\", R"(a\\"b\)", "a b\\", "%PATH%", "\"", "Юля 山田"};
  while (words.size() < 200) {
    words.push_back(random.text());
  }
  EXPECT_EQ(received_by({helper, "print"}, words), words);
}

TEST_F(OnWindows, ABatchFileGetsEachArgumentAsText) {
  const Words words{"",     "a&b", "a | b", "<c >d",   "^",
                    "!OS!", "(x)", "a b\\", "a,b;c=d", "Юля 山田"};
  EXPECT_EQ(received_by({batch_file}, words), words);
}

TEST_F(OnWindows, ABatchFileIsNotGivenWhatWouldEndTheText) {
  for (const char* word : {"\"&echo", "%PATH%", "a\nb", "a\rb"}) {
    EXPECT_THROW(run({batch_file, word}), Error) << word;
    EXPECT_THROW(run({batch_file + ". ", word}), Error) << word;
  }
}

TEST_F(OnWindows, AProgramIsFoundByItsEndingAndNeverInTheWorkingDirectory) {
  write("bin/az", "#!/bin/sh\n");
  write("bin/az.cmd", "");
  const std::string folder = in_folder(home, "bin");
  EXPECT_EQ(find_program({.arguments = {"az"}, .environment = {"Path=.;" + folder}}),
            in_folder(folder, "az.cmd"));
  EXPECT_EQ(find_program({.arguments = {"az"}, .environment = {"Path=" + folder, "PATHEXT=.EXE"}}),
            std::nullopt);
}

TEST_F(OnWindows, TheLastSpellingOfAVariableWins) {
  EXPECT_EQ(run(shell_arguments("echo %CHOICE%"), {"choice=first", "Choice=second"}).output,
            "second\r\n");
}

TEST_F(OnWindows, APathMayBeLongerThan260Characters) {
  const std::string folder = in_folder(home, std::string(200, 'a') + "/" + std::string(200, 'b'));
  make_folders(folder);
  write_atomically(in_folder(folder, "file"), "text", FileKind::kPrivate);
  EXPECT_EQ(read_if_present(in_folder(folder, "file")), "text");
  EXPECT_THAT(list_folder(folder), ElementsAre("file"));
  remove_empty_folder(in_folder(folder, "file"));  // <filesystem> alone cannot reach these
  remove_empty_folder(folder);
  remove_empty_folder(parent_folder(folder));
}

TEST_F(OnWindows, ALockedFileCanBeReplacedAndStaysLocked) {
  ASSERT_TRUE(cache.write("file", "old"));
  const auto lock = [this] { return LockFile{cache, "file", CacheFolder::Missing::kSkip}; };
  {
    const LockFile held = lock();
    ASSERT_TRUE(held.try_lock());
    EXPECT_TRUE(cache.write("file", "new"));
    EXPECT_FALSE(lock().try_lock());
  }
  EXPECT_TRUE(lock().try_lock());
  EXPECT_THAT(cache.list(), ElementsAre("file"));
}

// Another run holds a folder like this while it creates it.
TEST_F(OnWindows, AFolderThatIsHeldForAMomentIsWaitedFor) {
  ASSERT_TRUE(cache.subfolder("tokens", CacheFolder::Missing::kCreate));
  Handle held = create_file(in_folder(cache.path(), "tokens"), GENERIC_READ, OPEN_EXISTING,
                            FILE_FLAG_BACKUP_SEMANTICS, FILE_SHARE_READ);
  ASSERT_TRUE(held);
  const std::jthread holder{[&held] {
    real_clock().sleep(Milliseconds{100});
    held = Handle{};
  }};
  EXPECT_TRUE(cache.subfolder("tokens", CacheFolder::Missing::kCreate));
}

TEST_F(OnWindows, ASignInIsEncryptedForTheAccount) {
  const SignIns sign_ins{&cache};
  const SignIn saved{.realm = "realm", .account = "a", .refresh_token = Secret{"a-refresh-token"}};
  ASSERT_TRUE(sign_ins.save(saved));
  const std::string file = read_if_present(sign_ins.path_of(saved)).value();
  const std::string bytes = from_base64(text_at(Json::parse(file), "dpapi")).value();
  EXPECT_THAT(file + bytes, Not(HasSubstr("a-refresh-token")));
  EXPECT_THAT(decrypt_for_account(bytes).value(), HasSubstr("a-refresh-token"));
  EXPECT_EQ(sign_ins.in_realm("realm").at(0).refresh_token.reveal(), "a-refresh-token");
}

TEST_F(OnWindows, OnlyAWebPageIsOpened) {
  const std::string mark = in_folder(home, "mark");
  const std::string page = write("page.cmd", "@echo>\"" + mark + "\"\r\n");
  EXPECT_FALSE(open_link(page, {}));
  EXPECT_FALSE(path_exists(mark));
}

}  // namespace
}  // namespace k8s_auth
