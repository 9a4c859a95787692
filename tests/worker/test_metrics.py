from inner_speech.worker import metrics


def test_fleet_labels_are_bounded_whatever_agents_send(monkeypatch):
    monkeypatch.setattr(metrics, "_fleets", {"default"})

    odd = {metrics.fleet_label(name) for name in ("x" * 500, "a\nb")}
    many = {metrics.fleet_label(f"fleet-{n}") for n in range(1000)}

    assert odd == {metrics.OTHER_FLEETS}
    assert len(many) == metrics.FLEETS
    assert [metrics.fleet_label(name) for name in ("fleet-0", "default")] == ["fleet-0", "default"]
