"""`inner-speech mcp`"""

from importlib.util import find_spec

from inner_speech.cli.errors import CommandError


def command() -> None:
    """Serve the tool `take_note` to a coding agent, over MCP on standard input and output.

    With it the agent notes an assumption, evidence or a doubt. The server keeps and sends nothing:
    the hooks that `connect` wrote see each call. `connect` prints how to add it.

    Example: `inner-speech mcp`
    """
    if not find_spec("mcp"):
        raise CommandError("this needs the extra `mcp`; install `inner-speech[mcp]`")
    from mcp.server.mcpserver import MCPServer
    from mcp.types import ToolAnnotations

    from inner_speech.formats import noting

    server = MCPServer(noting.SERVER, log_level="WARNING")
    harmless = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    server.add_tool(noting.take_note, annotations=harmless, structured_output=False)
    server.run()
