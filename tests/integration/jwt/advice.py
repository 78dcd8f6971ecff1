"""Following `doctor`'s advice on a real API server."""

from integration.doctor.clinic import Report, words_of
from support import manifests


def trust_as_advised(second_cluster, plugin, config, env):
    """Gives the server the configuration that `doctor` shows for its 401.

    Returns the words of that finding, and the user that the login then is.
    """
    secret = manifests.to_yaml(second_cluster.cluster.secret(config))
    report = Report(plugin("doctor", "--cluster-secret", "-", "--output=json", stdin=secret,
                           env=env))
    assert report.code == 30, report.findings
    (finding,) = (each for each in report.findings if each["status"] == "failure")
    (note,) = (each for each in finding["notes"] if '"AuthenticationConfiguration"' in each)
    token = plugin("--cluster-secret", "-", stdin=secret, env=env).token
    return words_of(finding), second_cluster.trust(note.split("`")[1], token)
