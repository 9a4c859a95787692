import pytest

from tests.dashboards.files import GRAFANA
from tests.dashboards.prometheus import promtool

pytestmark = pytest.mark.programs


def test_prometheus_accepts_its_configuration_and_rules():
    promtool("check", "config", GRAFANA / "prometheus/prometheus.yml")


@pytest.mark.parametrize("path", sorted(GRAFANA.glob("alert-tests/*.yml")), ids=lambda p: p.stem)
def test_each_alert_fires_when_it_should_and_only_then(path):
    promtool("test", "rules", path)
