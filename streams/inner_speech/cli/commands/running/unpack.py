"""`inner-speech unpack`"""

from pathlib import Path
from typing import Annotated

import typer

from inner_speech import resources
from inner_speech.cli.errors import CommandError


def command(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="Where to write. It is made if it is missing.")
    ],
    force: Annotated[
        bool, typer.Option("--force", help="Replace files that differ, as after an upgrade.")
    ] = False,
) -> None:
    """Write out this release's dashboards, alert rules, Avro schemas and topic declaration.

    They are laid out as in the repository: `grafana/`, `schemas/` and `topics/`. If a file is there
    already and differs, nothing is written.

    Example: `inner-speech unpack ./inner-speech-files`
    """
    from inner_speech.cli.views.display import safe

    files = {folder / name: source.read_bytes() for name, source in resources.files().items()}
    try:
        there = {path: path.read_bytes() for path in files if path.exists()}
        if not force and (changed := [path for path in there if there[path] != files[path]]):
            more = f" (and {len(changed) - 1} more)" if len(changed) > 1 else ""
            raise CommandError(
                safe(f"{changed[0]}{more} differs from this release's; give --force to replace it")
            )
        for path, content in files.items():
            if there.get(path) != content:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
    except OSError as error:
        raise CommandError(
            safe(
                f"cannot write {error.filename or folder}: {error.strerror}; choose another folder"
            )
        ) from None
    for name, holds in resources.SHIPPED.items():
        print(f"{safe(str(folder / name))}: {holds}")
