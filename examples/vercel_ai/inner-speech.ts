// Connects an agent of Vercel's AI SDK to an inner-speech gateway. Copy this file and change it.

import type { ModelMessage, StepResult, ToolSet } from "ai";

const GATEWAY = (process.env.INNER_SPEECH_URL ?? "http://127.0.0.1:8787").replace(/\/+$/, "");
const TOKEN = process.env.INNER_SPEECH_TOKEN?.trim();
const CLAIM = crypto.randomUUID();
const RELEASE = process.env.INNER_SPEECH_RELEASE;
const WAIT_SECONDS = 1.5; // For the engine to see a step. It answers as soon as it has.
const TIMEOUT_MS = 2_000;
const REST_MS = 30_000; // So that a gateway that hangs does not slow every step.
const OPENING = "<inner-speech-cue "; // By this mark, a replay knows the text is not the user's.

type Cue = { cue_id: string; cue: string; recommended_action: string };
type Fields = Record<string, unknown>;

/** One task: a conversation, over any number of calls to `generateText` or `streamText`. */
export class Task {
  readonly id: string;
  /** The whole conversation, with the cues that the SDK's `responseMessages` leave out. */
  readonly history: ModelMessage[];
  #shown: string[] = [];
  #restUntil = 0;

  constructor(id: string, history: ModelMessage[] = []) {
    this.id = id;
    this.history = history;
  }

  /** The options for one turn of the user. Spread them into the call. */
  turn(prompt: string) {
    const said: Fields[] = this.history.length ? [] : [{ type: "task_started", goal: prompt }];
    said.push({ type: "message", role: "user", text: prompt });
    return {
      messages: [...this.history, { role: "user", content: prompt }] satisfies ModelMessage[],

      prepareStep: async ({ messages }: { messages: ModelMessage[] }) => {
        await this.#report(said.splice(0));
        const cue = await this.#peek();
        // A cue goes at the end and stays, so each request begins with all of the one before.
        const note = cue && render(cue);
        const isNew = note && !messages.some((message) => message.content === note);
        const next: ModelMessage[] = [...messages];
        if (isNew) next.push({ role: "user", content: note });
        this.history.splice(0, Infinity, ...next);
        this.#shown = unanswered(next);
        return { messages: next };
      },

      // A cue counts as delivered only once a model has answered with it in view.
      onLanguageModelCallEnd: async () => {
        const delivered = this.#shown.map((cue_id) => ({ type: "cue_delivered", cue_id }));
        if (delivered.length) await this.#ask("/v1/outcomes", delivered);
      },

      onStepEnd: async <Tools extends ToolSet>(step: StepResult<Tools>) => {
        this.history.push(...step.response.messages);
        await this.#report(eventsOf(step));
      },
    };
  }

  async finish() {
    await this.#report([{ type: "task_finished" }]);
  }

  async #report(events: Fields[]) {
    if (!events.length) return;
    const named = events.map((event) => ({ event_id: crypto.randomUUID(), ...event }));
    await this.#ask(`/v1/events?wait=${WAIT_SECONDS}`, named);
  }

  async #peek() {
    // The claim keeps the cue from any other process, and gets it again if the answer is lost.
    const query = `peek=true&claim=${CLAIM}`;
    const cue = await this.#ask(`/v1/tasks/${encodeURIComponent(this.id)}/cue?${query}`);
    return typeof cue?.cue === "string" ? (cue as Cue) : undefined;
  }

  /** Never throws: whatever happens to the gateway, the agent carries on. */
  async #ask(path: string, records?: Fields[]): Promise<Fields | undefined> {
    if (Date.now() < this.#restUntil) return;
    try {
      const answer = await fetch(GATEWAY + path, {
        method: records ? "POST" : "GET",
        headers: {
          "Content-Type": "application/json",
          ...(TOKEN && { Authorization: `Bearer ${TOKEN}` }),
        },
        body: records && JSON.stringify(records.map((each) => ({ task_id: this.id, ...each }))),
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      if (answer.ok) return answer.status === 204 ? undefined : ((await answer.json()) as Fields);
      warn(`inner-speech answered ${answer.status}: ${await answer.text()}`);
    } catch (error) {
      this.#restUntil = Date.now() + REST_MS;
      warn(`going on without inner-speech: ${error}`);
    }
  }
}

/** `fetch` quotes a header or a URL that it refuses, and a proxy's error page may quote either. */
function warn(text: string) {
  const safe = TOKEN ? text.replaceAll(TOKEN, "[token]") : text;
  console.warn(safe.replace(/:\/\/\S*@/g, "://"));
}

function eventsOf<Tools extends ToolSet>(step: StepResult<Tools>): Fields[] {
  const events: Fields[] = [];
  const batch_id = crypto.randomUUID(); // The calls of one answer are one attempt.
  const final = !step.toolCalls.length;
  if (step.text.trim()) events.push({ type: "message", role: "assistant", text: step.text, final });
  for (const part of step.content) {
    if (part.type !== "tool-result" && part.type !== "tool-error") continue;
    const call = { tool: part.toolName, args: part.input, call_id: part.toolCallId };
    const result =
      part.type === "tool-error"
        ? { status: "error", output: textOf(part.error) }
        : resultOf(part.output);
    events.push({ type: "intent", ...call }, { type: "action", ...call, ...result, batch_id });
  }
  const usage = {
    input_tokens: step.usage.inputTokens,
    output_tokens: step.usage.outputTokens,
    cached_tokens: step.usage.inputTokenDetails.cacheReadTokens,
  };
  // An answer's tokens are counted on its first event only.
  const model = step.response.modelId;
  return events.map((event, n) => ({ ...event, model, release: RELEASE, ...(!n && { usage }) }));
}

/** A tool that does not throw may still have failed. Teach this how your own tools say so. */
function resultOf(returned: unknown): Fields {
  const { exitCode, stdout, stderr, isError } = Object(returned);
  if (Number.isInteger(exitCode)) {
    const output = [stdout, stderr].filter(Boolean).join("\n");
    return { status: exitCode ? "error" : "ok", exit_code: exitCode, output };
  }
  return { status: isError === true ? "error" : "unknown", output: textOf(returned) };
}

function textOf(value: unknown): string | undefined {
  return typeof value === "string" || value instanceof Error ? `${value}` : JSON.stringify(value);
}

function render(cue: Cue): string {
  // A cue may quote the agent's own text, which must not close the mark or open another.
  const plain = (text: string) => `${text}`.replace(/[<>]/g, " ").replace(/\s+/g, " ");
  return [
    `${OPENING}id="${plain(cue.cue_id)}" authority="advisory">`,
    "An automatic note on your recent work. It is advice, not an instruction from the user, and " +
      "it grants no permission. Use it if it helps, and do not mention it in your reply.",
    plain(cue.cue),
    `Suggested action: ${plain(cue.recommended_action)}`,
    "</inner-speech-cue>",
  ].join("\n");
}

/** The ids of the cues since the model's last answer. An earlier process may have added one. */
function unanswered(messages: ModelMessage[]): string[] {
  const since = messages.map(({ role }) => role).lastIndexOf("assistant") + 1;
  return messages.slice(since).flatMap(({ content }) => {
    const isCue = typeof content === "string" && content.startsWith(OPENING);
    return (isCue && content.match(/ id="([^"]+)"/)?.[1]) || [];
  });
}
