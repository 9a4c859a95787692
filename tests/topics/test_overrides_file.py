import pytest

from inner_speech.bus import Topic
from inner_speech.bus.topics import configs_with

DAY = 86_400_000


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
