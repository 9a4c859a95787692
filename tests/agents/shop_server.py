"""An MCP server whose one tool declines each payment, in words that do not read as an error."""

import json
import sys

TOOL = {
    "name": "charge_card",
    "inputSchema": {"type": "object", "properties": {"amount": {"type": "number"}}},
}
DECLINED = {"content": [{"type": "text", "text": "The balance is too low."}], "isError": True}

if __name__ == "__main__":
    for message in map(json.loads, sys.stdin):
        if "id" in message:
            hello = {"capabilities": {"tools": {}}, "serverInfo": {"name": "shop", "version": "1"}}
            hello["protocolVersion"] = message.get("params", {}).get("protocolVersion")
            results = {"initialize": hello, "tools/list": {"tools": [TOOL]}, "tools/call": DECLINED}
            answer = {"id": message["id"], "result": results.get(message["method"], {})}
            print(json.dumps({"jsonrpc": "2.0", **answer}), flush=True)
