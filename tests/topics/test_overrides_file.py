import pytest

from inner_speech.bus import Topic
from inner_speech.bus.topics import configs_with
from inner_speech.operations.forgetting.retention import IMPERSONAL, longest_stay

DAY = 86_400_000
ERASED = "state stuck reflections memories reflector-state"
ONLY_PASSED_ON_OR_COUNTED = "receipts signals evidence pools histories spending trials orders"
NEVER_IN_AN_ANSWER = set(f"{ERASED} {ONLY_PASSED_ON_OR_COUNTED}".split())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_overrides_are_read_however_they_were_saved(tmp_path, encoding):
    path = tmp_path / "ours.toml"
    path.write_bytes("[events]\r\nretention.ms = 1000\r\n".encode(encoding))
    assert configs_with(path)[Topic.EVENTS]["retention.ms"] == "1000"


@pytest.mark.parametrize(
    ("overrides", "days"),
    [
        ("events.retention.ms = 1000", 30),
        (f"events.retention.ms = {30 * DAY}", 37),
        (f"forwarded = {{ retention.ms = {60 * DAY}, segment.ms = {DAY} }}", 61),
        ("events.retention.ms = -1", None),
        (f"events.retention.ms = {30 * DAY}\nmemories.retention.ms = {DAY}", 1),
    ],
)
def test_orders_to_forget_outlast_the_events_unless_the_user_says_not(tmp_path, overrides, days):
    (path := tmp_path / "ours.toml").write_text(overrides)
    assert configs_with(path)[Topic.MEMORIES]["retention.ms"] == str(days * DAY if days else -1)


@pytest.mark.parametrize("topic", sorted(set(Topic) - IMPERSONAL - NEVER_IN_AN_ANSWER))
def test_orders_outlast_each_topic_whose_records_an_answer_can_show(tmp_path, topic):
    (path := tmp_path / "ours.toml").write_text(f"{topic}.retention.ms = {400 * DAY}")
    for configs in configs_with(None), configs_with(path):
        assert int(configs[Topic.ORDERS]["retention.ms"]) / 1000 >= longest_stay(configs[topic])
