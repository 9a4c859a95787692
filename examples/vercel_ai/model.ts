// Stands in for a real model, so that the example needs no key.

import { MockLanguageModelV4 } from "ai/test";

const STUCK = Array(5).fill("$ make test");
let script = [...STUCK, "I am stuck.", "I do not know."];

export const model = new MockLanguageModelV4({
  doGenerate: async ({ prompt }) => {
    const [last] = prompt.at(-1)?.content ?? [];
    if (typeof last === "object" && "text" in last && last.text.startsWith("<inner-speech-cue")) {
      console.log(last.text);
      script = ["$ make deps", "$ make test", "The tests pass.", "A package was missing."];
    }
    const text: string = script.shift();
    const isCall = text.startsWith("$ ");
    const input = JSON.stringify({ command: text.slice(2) });
    return {
      content: [
        isCall
          ? { type: "tool-call", toolCallId: crypto.randomUUID(), toolName: "shell", input }
          : { type: "text", text },
      ],
      finishReason: { unified: isCall ? "tool-calls" : "stop", raw: undefined },
      usage: {
        inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
        outputTokens: { total: 0, text: 0, reasoning: 0 },
      },
      warnings: [],
    };
  },
});
