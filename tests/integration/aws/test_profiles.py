"""The order of the sources, and the shared config and credentials files."""

import pytest

ROLE = "role_arn = arn:aws:iam::123456789012:role/any\n"
KEYS = "aws_access_key_id = AKIAEXAMPLE\naws_secret_access_key = planted-secret\n"


def test_each_source_beats_those_after_it(cloud):
    for use in (cloud.use_instance, cloud.use_pod_identity, cloud.use_process, cloud.use_profile,
                cloud.use_web_identity, cloud.use_variables):
        owner = use()
        assert cloud.whoami() == owner


def test_only_the_profile_flag_beats_the_variables(cloud):
    profile, variables = cloud.use_profile(), cloud.use_variables()
    assert cloud.whoami(env={"AWS_PROFILE": "default"}) == variables
    assert cloud.whoami("--profile", "default") == profile


def test_a_source_that_fails_is_not_passed_over(cloud):
    cloud.use_profile()
    cloud.use_web_identity()
    cloud.iam.roles.clear()
    cloud.run().failed(27)


def test_half_a_key_in_the_variables_is_ignored_with_a_warning(cloud):
    owner = cloud.use_profile()
    result = cloud.run(env={"AWS_ACCESS_KEY_ID": "AKIAEXAMPLE"}).said("AWS_SECRET_ACCESS_KEY")
    assert cloud.eks.verify(result.token).owner == owner


def test_an_emptied_key_in_a_profile_is_ignored_with_a_warning(cloud):
    owner = cloud.use_instance()
    cloud.write("credentials", "[default]\n" + KEYS.replace("planted-secret", ""))
    result = cloud.run().said("aws_secret_access_key is empty", "credentials:3")
    assert cloud.eks.verify(result.token).owner == owner


def test_an_unknown_profile_is_fatal_unless_variables_supply_the_credentials(cloud):
    cloud.use_instance()
    cloud.run(env={"AWS_PROFILE": "gone"}).failed(22, "gone", "AWS_PROFILE", "(missing)")
    cloud.use_variables()
    cloud.run(env={"AWS_PROFILE": "gone"}).succeeded().said("gone")


@pytest.mark.parametrize("name, hint", [("staging", "[profile staging]"),
                                        ("mnt/aws", "not a path"),
                                        ("prodution", 'did you mean "production"')])
def test_an_unknown_profile_gets_a_hint(cloud, name, hint):
    cloud.write("config", f"[profile production]\n{KEYS}[staging]\n{KEYS}")
    cloud.run("--profile", name).failed(22, hint)


@pytest.mark.parametrize("save", [
    lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    lambda text: text.replace("\n", "\r"),
    lambda text: "  " + text.replace("\n", " \n  "),
    lambda text: text.replace("\n", " # why\n").replace(" = ", "\t=\t"),
    lambda text: text.replace("= ", '= "').replace("\n", '"\n').replace(']"', "]").rstrip(),
    lambda text: text.replace(" ", "\u00a0").replace("\n", "\u00a0\n"),
], ids=["bom-crlf", "utf-16", "cr", "indented", "comments", "quoted", "no-break-spaces"])
def test_a_file_as_people_save_it(cloud, save):
    keys = cloud.iam.user()
    path = cloud.write("elsewhere", save(f"[zoë]\n{keys.ini}"))
    assert cloud.whoami("--profile", "zoë", env={"AWS_SHARED_CREDENTIALS_FILE": path}) == keys.owner


def test_a_chain_of_roles_ends_with_the_flags(cloud):
    first = cloud.iam.role("team/first", cloud.use_profile(), external_id="shared-id")
    second = cloud.iam.role("second", first)
    last = cloud.iam.role("last", second)
    cloud.write("config", (
        f"[profile first]\nrole_arn = {first}\nsource_profile = default\nexternal_id = shared-id\n"
        "duration_seconds = 1800\nregion = not-inherited\n"
        f"[profile second]\nrole_arn = {second}\nsource_profile = first\n"
        "role_session_name = named\nduration_seconds = 950\n"))
    assert cloud.whoami("--profile", "second", "--role-arn", last) == last
    forms = [request.form for request in cloud.sts.requests]
    assert [(form["RoleArn"], form["DurationSeconds"]) for form in forms] == [
        (first, "1800"), (second, "900"), (last, "900")]
    assert forms[1]["RoleSessionName"] == "named"


@pytest.mark.parametrize("use, key", [
    ("use_profile", "source_profile = default"),
    ("use_profile", ""),
    ("use_instance", ""),
    ("use_variables", "credential_source = Environment"),
    ("use_instance", "credential_source = Ec2InstanceMetadata"),
    ("use_pod_identity", "credential_source = EcsContainer"),
])
def test_a_profiles_role_is_assumed_once(cloud, use, key):
    role = cloud.iam.role("target", getattr(cloud, use)())
    cloud.write("config", f"[default]\nrole_arn = {role}\n{key}\n")
    assert (cloud.whoami("--profile", "default"), cloud.sts.actions) == (role, ["AssumeRole"])


def test_a_profiles_web_identity_role_is_not_assumed_again(cloud):
    role = cloud.use_web_identity()
    cloud.write("config", f"[profile pod]\nrole_arn={role}\n"
                          f"web_identity_token_file={cloud.token_file}\n")
    assert cloud.whoami("--profile", "pod") == role
    assert cloud.sts.actions == ["AssumeRoleWithWebIdentity"]


@pytest.mark.parametrize("text, code, mention", [
    ("aws_secret_access_key = planted-secret\n", 22, "no aws_access_key_id"),
    ("aws_access_key_id = AKIAEXAMPLE\n", 22, "config:2"),
    ("aws_access_key_id = {{ .Data.id }}\naws_secret_access_key = x\n", 22, "aws_access_key_id is"),
    (f"{KEYS}region = eu-west-1\n  planted-secret\n", 22, "indented line"),
    (f"{KEYS}role_arn = deployer\n", 22, "arn:aws:iam::"),
    ("source_profile = other\n", 22, "needs a role_arn"),
    (f"{ROLE}source_profile = other\n", 22, 'no AWS profile "other"'),
    (f"{ROLE}source_profile = other\n[profile other]\nregion = x\n", 22, "has no credentials"),
    (f"{ROLE}source_profile = b\n[profile b]\n{ROLE}source_profile = default\n", 22, "loop"),
    ("".join(f"{ROLE}source_profile = {n}\n[profile {n}]\n" for n in range(70)), 22, "limit of 64"),
    (f"{ROLE}source_profile = b\ncredential_process = true\n", 22, "conflicts with"),
    (f"{ROLE}credential_source = environment\n", 22, "must be Environment"),
    (f"{ROLE}credential_source = Environment\n", 21, "AWS_ACCESS_KEY_ID"),
    (f"{ROLE}credential_source = EcsContainer\n", 21, "AWS_CONTAINER_CREDENTIALS_FULL_URI"),
    ("login_session = someone\n", 29, "aws login --profile default"),
    ("sso_session = corp\n", 22, "[sso-session corp]"),
    ("sso_start_url = https://example.test\n", 21, "sso_region"),
    ("#" * (2 ** 20), 22, "1 MiB"),
], ids=lambda value: str(value)[-24:])
def test_a_faulty_profile_is_explained(cloud, text, code, mention):
    cloud.write("config", f"[default]\n{text}")
    result = cloud.run(env={"AWS_REGION": None}).failed(code, mention)
    assert "planted-secret" not in result.stderr
    assert cloud.sts.requests == []
