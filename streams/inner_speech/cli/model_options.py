"""The options of the commands that use a model."""

from typing import Annotated

import typer

ModelUrl = Annotated[
    str | None,
    typer.Option(
        envvar="INNER_SPEECH_MODEL_URL",
        metavar="URL",
        help="The model's endpoint. Its key, if it needs one, goes in `INNER_SPEECH_MODEL_KEY`.",
    ),
]
ModelName = Annotated[
    str | None, typer.Option(envvar="INNER_SPEECH_MODEL", metavar="NAME", help="The model.")
]
ModelApi = Annotated[
    str | None,
    typer.Option(
        envvar="INNER_SPEECH_MODEL_API",
        metavar="API",
        help="`openai`, which most servers speak, or `anthropic`. By default as the URL suggests.",
    ),
]
ModelTimeout = Annotated[
    float,
    typer.Option(
        envvar="INNER_SPEECH_MODEL_TIMEOUT", metavar="SECONDS", help="The longest wait for a reply."
    ),
]
TokenParameter = Annotated[
    str | None,
    typer.Option(
        envvar="INNER_SPEECH_MODEL_TOKEN_PARAMETER",
        metavar="NAME",
        help="`max_tokens` or `max_completion_tokens`. By default, whichever the server takes.",
    ),
]
ModelExtra = Annotated[
    str | None,
    typer.Option(
        envvar="INNER_SPEECH_MODEL_EXTRA",
        metavar="JSON",
        help='More parameters for each request, as `{"reasoning_effort": "low"}`.',
    ),
]
ReplyTokens = Annotated[
    int | None,
    typer.Option(
        envvar="INNER_SPEECH_REPLY_TOKENS",
        metavar="N",
        help="The most tokens in a reply. By default 600, and up to 8,000 if replies are cut off.",
    ),
]
