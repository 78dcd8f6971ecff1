import pytest

from integration.aws.cloud import Cloud
from support.logins import Stage


@pytest.fixture
def cloud(plugin, ca, tmp_path, serve):
    return Cloud(Stage(plugin, ca, tmp_path, serve))


@pytest.fixture
def aws_cli(cloud, peer, ca_file):
    def run(*args, env=None, **options):
        env = {**cloud.env, "AWS_CA_BUNDLE": ca_file, "AWS_REGION": "us-east-1",
               "NO_PROXY": "127.0.0.1", "AWS_METADATA_SERVICE_TIMEOUT": 60, **(env or {})}
        return cloud.plugin.run(peer("aws"), *args, env=env, **options).succeeded().json
    return run
