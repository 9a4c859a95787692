"""The code that grafana/dashboards/ is generated from."""

import json
from pathlib import Path
from typing import Final

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from grafana.generator import fleet, pipeline

FOLDER: Final = Path(__file__).parents[1] / "dashboards"


def render() -> dict[str, str]:
    """Each file's text, by its name."""
    dashboards = {"fleet.json": fleet.build(), "pipeline.json": pipeline.build()}
    return {
        name: json.dumps(dashboard, cls=JSONEncoder, indent=2, sort_keys=True) + "\n"
        for name, dashboard in dashboards.items()
    }
