// An agent that repeats a failing command until it is cued. It needs a gateway, and no key.
//
//   inner-speech gateway --local --port 8787
//   npm install && npm start

import { generateText, stepCountIs, tool } from "ai";
import { z } from "zod";
import { Task } from "./inner-speech.ts";
import { model } from "./model.ts";

let installed = false;

const shell = tool({
  description: "Runs a shell command.",
  inputSchema: z.object({ command: z.string() }),
  execute: async ({ command }) => {
    installed ||= command === "make deps";
    const result = installed
      ? { exitCode: 0, stdout: command === "make test" ? "12 passed" : "Installed yaml" }
      : { exitCode: 2, stdout: "ModuleNotFoundError: No module named 'yaml'" };
    console.log(`$ ${command}\n${result.stdout}`);
    return result;
  },
});

const task = new Task(crypto.randomUUID());
for (const prompt of ["Make the tests pass.", "What was wrong?"]) {
  console.log(`> ${prompt}`);
  const { text } = await generateText({
    model,
    tools: { shell },
    stopWhen: stepCountIs(10),
    ...task.turn(prompt),
  });
  console.log(text);
}
await task.finish();
