import pytest

from inner_speech.service.labels import FLEETS, FleetLabels
from tests.redaction.test_secrets import RANDOM


def test_fleet_labels_are_bounded_whatever_agents_send():
    label = FleetLabels("(other)", "default").of

    odd = {label(name) for name in ("x" * 500, "a\nb")}
    many = {label(f"fleet-{n}") for n in range(1000)}

    assert odd == {"(other)"}
    assert len(many) == FLEETS
    assert [label(name) for name in ("fleet-0", "default")] == ["fleet-0", "default"]


@pytest.mark.parametrize("name", ["ghp_" + RANDOM, RANDOM, "3f9a1c2b" * 6, f"shop:{RANDOM}"])
def test_a_token_is_no_label(name):
    assert FleetLabels("(other)").of(name) == "(other)"


@pytest.mark.parametrize(
    "name",
    [
        *("CustomerSupportEU2", "Billing-Agents-Prod", "token-service", "tenant-8f3a9c2b7d1e"),
        *("3f9a1c2b-7d4e-4f60-8182-93a4b5c6d7e8", "QA_k8s_eu-west-1", "客服"),
    ],
)
def test_an_ordinary_name_is(name):
    assert FleetLabels("(other)").of(name) == name
