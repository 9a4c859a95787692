import pytest

from inner_speech.facts import sameness
from inner_speech.facts.effects import Effect


def same(one, other):
    return sameness.result(one.encode(), True) == sameness.result(other.encode(), True)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("2026-03-01T10:00:10.123Z down", "2026-03-02T11:30:59.9Z down"),
        ("2026-03-01 23:59:59,120 down", "2026-03-02 00:00:01,007 down"),
        ("ts=1767225600123 down", "ts=1767225609999 down"),
        ("down after 31ms", "down after 1.5s"),
        ("down after 3 seconds", "down after 12 seconds"),
        ("[pid 41] down", "[pid 4107] down"),
        ("sshd[411]: down", "sshd[59210]: down"),
        ("<Pool at 0x7f3a2c> down", "<Pool at 0x55d0ff> down"),
        ("to 10.0.0.4:53122 down", "to 10.0.3.17:40001 down"),
        ("id 1b9d6bcd-bbfd-4b2d-9b5d-ab8dfbbd4bed", "id 6ec0bd7f-11c0-43da-975e-2a8ad9ebae0b"),
        ("container 4f9a1c2be7 gone", "container c03d77aa19 gone"),
        ('{"request_id":"req_8fK2"}', '{"request_id":"req_Zq71"}'),
        ("Request ID: 88213 refused", "Request ID: 90417 refused"),
        ("attempt 1 refused", "attempt 2 refused"),
        ("/tmp/tmpab_x9z/a.py missing", "/tmp/tmpqq1rst/a.py missing"),
        ("\x1b[31mdown\x1b[0m\r\n", "down\n"),
        ("start\n" + "in 1.2s\n" * 900 + "down", "start\n" + "in 3.4s\n" * 900 + "down"),
    ],
)
def test_noise_does_not_make_a_result_new(one, other):
    assert same(one, other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("7 failed", "6 failed"),
        ("lines 1-40", "lines 41-80"),
        ("a.c:10: error", "a.c:25: error"),
        ("HTTP 404", "HTTP 500"),
        ("offset=1048576", "offset=2097152"),
        ("41% done", "42% done"),
        ("no flight on 2026-05-13", "no flight on 2026-05-14"),
        ("needs 1.2.3", "needs 1.2.4"),
        ("/tmp/w/a.py missing", "/tmp/w/b.py missing"),
    ],
)
def test_counts_offsets_and_names_do(one, other):
    assert not same(one, other)


def test_random_temporary_names_in_a_command_are_noise_and_numbered_ones_are_not():
    def spelled(command):
        return sameness.arguments({"command": command}, Effect("bash", command=command))

    assert spelled("# look\ncat /tmp/tmp.Xk3jq9/a") == spelled("cat /tmp/tmp.b77Qzz/a")
    assert spelled("cat /tmp/part1.csv") != spelled("cat /tmp/part2.csv")


@pytest.mark.parametrize("numerals", ["", "0123456789" * 15])
def test_an_outline_reaches_past_the_numerals_at_either_end(numerals):
    def outline(first="just", middle="x", last="just"):
        words = f"{first} {'so ' * 40}{middle * 600}{' so' * 40} {last}"
        return sameness.outline(numerals + words + numerals)

    assert outline() == outline(middle="y") == outline("just7", last="7just")
    assert len({outline(), outline(first="only"), outline(last="only")}) == 3


def test_a_duration_that_is_printed_only_sometimes_is_noise():
    assert sameness.mask(b"x adds (3 ms)\nx sums") == sameness.mask(b"x adds\nx sums (12ms)")
