"""`inner-speech reflect`"""

import time
from typing import Annotated

import typer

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
from inner_speech.cli.serving import METRICS_PORT_HELP, MetricsHost, logging_as, run_probed


def command(
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
    model_url: ModelUrl = None,
    model: ModelName = None,
    model_api: ModelApi = None,
    model_timeout: ModelTimeout = 60,
    reply_tokens: ReplyTokens = None,
    token_parameter: TokenParameter = None,
    model_extra: ModelExtra = None,
    concurrency: Annotated[
        int,
        typer.Option(
            envvar="INNER_SPEECH_MODEL_CONCURRENCY",
            metavar="N",
            help="The most calls at once. The monologue gets half of them.",
        ),
    ] = 4,
    policy: PolicyFile = None,
    metrics_port: Annotated[
        int | None,
        typer.Option(min=1, max=65535, metavar="PORT", help=METRICS_PORT_HELP),
    ] = None,
    metrics_host: MetricsHost = "127.0.0.1",
) -> None:
    """Run the monologue, the observer and advice: a model's words, sent by the workers.

    It sends redacted excerpts of agents' events to the model, within the policy's budgets. Start as
    many as you like: they share the work and the budgets. Workers are complete without it.

    Example: `inner-speech reflect --model-url http://127.0.0.1:11434/v1 --model qwen3:8b`
    """
    began = time.time()
    from inner_speech.bus import Connection
    from inner_speech.redaction import RedactionError, Redactor
    from inner_speech.reflection.kafka.service import ReflectorService
    from inner_speech.reflection.models.settings import ModelSettings, ReflectorError

    with logging_as("reflector"):
        try:
            settings = ModelSettings.load(
                model_url,
                model,
                model_api,
                None,
                model_timeout,
                concurrency,
                reply_tokens,
                token_parameter,
                model_extra,
            )
            connection = Connection.load(broker=broker, prefix=prefix)
            redactor = Redactor.from_environment()
            own = engine_for(policy).policy if policy else None
            service = ReflectorService(connection, settings, own, redactor, began)
            registry, address = service.metrics.registry, (metrics_host, metrics_port)
            run_probed(service.run, service.why_not_ready, connection, registry, address)
        except (RedactionError, ReflectorError) as error:
            raise CommandError(str(error)) from None
