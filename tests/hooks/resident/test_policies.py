"""The resident follows a repository's policy from one paste to the next."""

from shellguard.guard.trust import approve_policy

STRICT = 'version = 1\n[levels]\nruns-package = "danger"\n'


def test_a_policy_is_mentioned_once_and_outlasts_its_file(resident, home):
    policy = home / ".shellguard.toml"
    policy.write_text(STRICT)
    assert resident.warm("ls", "check bash --typed") == "pass\t"
    assert "A team policy waits" in resident.warm("ls")
    assert (resident.warm("ls"), resident.cold("ls")) == ("pass\t", "pass\t")
    approve_policy(policy, policy.read_bytes())
    for change in (lambda: policy.write_text("version = 1\n"), policy.unlink):
        change()
        assert resident.warm("npx create-next-app shop").startswith("stop\t")
