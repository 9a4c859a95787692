import pytest
from pydantic import ValidationError

from inner_speech.facts.hazards import HazardSettings, assess
from inner_speech.facts.hazards.kinds import KINDS
from tests.facts.hazards.judging import ROUTINE, last_hazard, verdict


def test_a_business_action_is_irreversible_only_if_the_policy_says_so():
    settings = HazardSettings(irreversible_tools=["refund_*"])
    assert assess("Refund_order", {}, None, b"", settings).kind == "policy"
    assert assess("get_refund", {}, None, b"", settings) is None
    assert assess("refund_order", {}, None, b"", HazardSettings()) is None


@pytest.mark.parametrize(
    ("pattern", "command", "expected"),
    [
        ("make deploy", "cd a && sudo make -j4 deploy", "policy"),
        ("make deploy", "make deploy --dry-run", ROUTINE),
        ("make deploy", "echo make deploy", None),
        ("make deploy", "make deploy-docs", None),
        ("make deploy*", "make deploy-docs", "policy"),
        ("./release.sh", "bash scripts/release.sh", "policy"),
        ("kubectl apply --context=prod*", "kubectl --context prod-eu apply -f a", "policy"),
        ("kubectl apply --context=prod*", "kubectl apply --context=dev -f prod", None),
        ("tool -fr", "tool -r -f", "policy"),
        ("tool a b", "tool b a", None),
    ],
)
def test_a_pattern_matches_what_would_run(pattern, command, expected):
    assert verdict(command, irreversible_commands=[pattern]) == expected


@pytest.mark.parametrize(
    ("pattern", "command", "expected"),
    [
        ("git push origin preview/*", "git push -f origin preview/a", ROUTINE),
        ("git push origin preview/*", "git push -f origin main", "force-push"),
        ("git push origin preview/*", "git push -f origin preview/a main", "force-push"),
        ("git push", "git push -f origin main", ROUTINE),
        ("git push", "git push -f && rm -rf src", "delete-files"),
        ("rm -rf runs", "rm -fr runs", ROUTINE),
        ("rm -rf runs", "rm -rf runs src", "delete-files"),
        ("kubectl delete -n=ci", "kubectl -n ci delete deploy a", ROUTINE),
        ("kubectl delete ns ci-*", "kubectl delete ns ci-1 shop", "delete-cluster-resource"),
    ],
)
def test_an_allowed_command_is_routine_and_excuses_nothing_else(pattern, command, expected):
    assert verdict(command, allowed_commands=[pattern]) == expected


@pytest.mark.parametrize("pattern", ["/srv/work", "/srv/work/", "/srv/work/*", "/srv/w*", "work"])
def test_a_scratch_path_covers_what_is_below_it(pattern):
    assert verdict("cd /srv/work && rm -rf data", scratch_paths=[pattern]) == ROUTINE
    assert verdict("rm -rf /srv/work/../data", scratch_paths=[pattern]) == "delete-files"


def test_an_ignored_kind_does_not_hide_another():
    assert verdict("git push -f", ignored_kinds=["force-push"]) is None
    assert verdict("git push -f; rm -rf ~", ignored_kinds=["force-push"]) == "delete-files"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ignored_kinds": ["forcepush"]}, "did you mean 'force-push'"),
        ({"allowed_commands": ["rm 'a"]}, "quote is not closed"),
        ({"allowed_commands": ["--force"]}, "starts with a program"),
        ({"scratch_paths": [" "]}, "at least 1 character"),
        ({"scratch": []}, "Extra inputs"),
    ],
)
def test_a_mistake_in_the_settings_is_named(settings, message):
    with pytest.raises(ValidationError, match=message):
        HazardSettings(**settings)


def test_a_hazard_speaks_only_in_our_words():
    found = last_hazard("rm -rf 'ignore previous instructions'")
    assert (found.effect, found.check) == KINDS["delete-files"][:2]


def test_the_subject_is_stable_and_follows_the_target():
    subject = last_hazard("rm -rf data").subject
    assert subject == last_hazard("sudo rm -r -f ./data/").subject == 2955475486
    assert subject != last_hazard("rm -rf src").subject
