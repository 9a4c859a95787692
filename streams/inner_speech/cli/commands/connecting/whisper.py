"""`inner-speech whisper`"""

import os
from pathlib import Path
from typing import Annotated

import typer

from inner_speech import os_errors
from inner_speech.cli.errors import CommandError
from inner_speech.cli.model_options import (
    ModelApi,
    ModelExtra,
    ModelName,
    ModelTimeout,
    ModelUrl,
    ReplyTokens,
    TokenParameter,
)
from inner_speech.cli.options import (
    DEFAULT_BROKER,
    DEFAULT_PREFIX,
    Broker,
    PolicyFile,
    Prefix,
    engine_for,
)
from inner_speech.cli.serving import run_until_stopped
from inner_speech.cli.views import display


def command(
    agent: Annotated[
        str | None, typer.Option(metavar="ID", help="The `agent_id` whose whisper it is.")
    ] = None,
    task: Annotated[
        str | None,
        typer.Option(metavar="ID", help="On Kafka, this task only. Needed without `--agent`."),
    ] = None,
    fleet: Annotated[
        str, typer.Option(envvar="INNER_SPEECH_FLEET", metavar="NAME", help="The agent's fleet.")
    ] = "default",
    out: Annotated[Path, typer.Option(metavar="FILE", help="The file to keep fresh.")] = Path(
        "internal_monologue.json"
    ),
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
    log: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Use no broker: follow this log of events or chat messages, and ask the model "
            "from here. The options below are for this.",
        ),
    ] = None,
    model_url: ModelUrl = None,
    model: ModelName = None,
    model_api: ModelApi = None,
    model_timeout: ModelTimeout = 60,
    reply_tokens: ReplyTokens = None,
    token_parameter: TokenParameter = None,
    model_extra: ModelExtra = None,
    notes: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Where notes are kept; by default `LOG.notes`."),
    ] = None,
    policy: PolicyFile = None,
) -> None:
    """Keep one agent's current whisper in a file, for a worker that only reads a file.

    The file is replaced whole. Its `message_to_worker` is empty when there is no whisper, once that
    has expired, and after this command has ended. On Kafka without `--task`, a whisper made from
    one conversation goes to a file of its own, `internal_monologue.tasks/TASK.json`. On Kafka it
    starts with any earlier whisper that still stands, whatever this machine's clock says.

    Example: `inner-speech whisper --agent builder`

    With no broker: `inner-speech whisper --log agent.jsonl --model-url URL --model NAME`
    """
    from inner_speech.bus import BusError, Connection
    from inner_speech.protocol import Cue
    from inner_speech.redaction import RedactionError, Redactor
    from inner_speech.reflection.boundary import AgentKey
    from inner_speech.reflection.local import Reflector
    from inner_speech.reflection.models.settings import ReflectorError
    from inner_speech.reflection.whispering import from_kafka
    from inner_speech.reflection.whispering.from_log import FromLog
    from inner_speech.reflection.whispering.whisper_file import ConversationFiles, WhisperFile

    def is_its(cue: Cue) -> bool:
        return (cue.fleet, cue.agent_id) == (fleet, agent or None) and task in (None, cue.task_id)

    if not (log or agent or task):
        raise CommandError("say whose whisper: give --agent, --task or --log", 2)
    if log and os.path.realpath(log) == os.path.realpath(out):
        raise CommandError("--out would overwrite the log; name another file", 2)
    connection = None
    try:
        if log is None:
            connection = Connection.load(broker=broker, prefix=prefix)
            connection.client_options("whisper")  # Bad TLS files are better told at once.
            with (WhisperFile if task else ConversationFiles)(out) as files:
                run_until_stopped(from_kafka.follow(connection, files, is_its))
            return
        in_force, redactor = engine_for(policy).policy, Redactor.from_environment()
        reflector = Reflector(
            model_url,
            model,
            api=model_api,
            notes=notes or f"{log}.notes",
            timeout=model_timeout,
            reply_tokens=reply_tokens,
            token_parameter=token_parameter,
            extra=model_extra,
        )
        named = AgentKey(fleet, agent) if agent else None
        with WhisperFile(out) as file:
            following = FromLog(reflector, in_force, redactor, file, named)
            run_until_stopped(following.follow(log))
    except OSError as error:
        if log is None and connection is None:
            raise  # It is about a file that a setting names.
        verb = f"read {log}" if log and error.filename == str(log) else f"write {out}"
        raise CommandError(display.safe(f"cannot {verb}: {os_errors.explain(error)}")) from None
    except (BusError, RedactionError, ReflectorError) as error:
        raise CommandError(str(error)) from None
