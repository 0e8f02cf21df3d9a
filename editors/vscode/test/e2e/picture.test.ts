/** The README's picture. sed turns plain prompts into the scripted agent's scripts. */
import { writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";

import { describe, test } from "vitest";

import { Chat, update } from "./chat.js";
import { useWindow } from "./window.js";

const ORDER = "The cart's total is too low. Fix it.";
const NEXT = "Now run the tests";
const plan = (...done: boolean[]) =>
  update("plan", {
    entries: ["Count each item's quantity", "Run the tests"].map((content, n) => ({
      content,
      priority: "medium",
      status: done[n] ? "completed" : "in_progress",
    })),
  });
const FIX = "sed -i 's/price for/price * item.quantity for/' cart.py";
const SCRIPTS = {
  "Add a discount code": "say Done.",
  "Why is checkout slow?": "say Done.",
  [ORDER]: `title Fix the cart's total
tool read Read cart.py
say \`total()\` adds each price once, and **ignores the quantity**.
terminal ${FIX}
${plan(true)}
cost 14
usage 24000 200000`,
  [NEXT]: `request session/request_permission ${JSON.stringify({
    toolCall: {
      toolCallId: "tests",
      kind: "execute",
      title: "Run the tests",
      rawInput: { command: "python3 -m unittest" },
    },
    options: [
      { optionId: "yes", name: "Allow", kind: "allow_once" },
      { optionId: "no", name: "Reject", kind: "reject_once" },
    ],
  })}`,
};
const quoted = (text: string) => JSON.stringify(text).replace(/[\\&|]/g, "\\$&");

describe.runIf(process.env.SCREENSHOTS)("the README", () => {
  const window = useWindow({
    preferences: { "diffEditor.renderSideBySide": false, "diffEditor.renderGutterMenu": false },
    async prepare(window) {
      const program = join(dirname(window.store), "prompts.sed");
      const rules = Object.entries(SCRIPTS).map(
        ([a, b]) => `s|"text":${quoted(a)}|"text":${quoted(b)}|`,
      );
      await writeFile(program, rules.join("\n"));
      const line = 'sed -u -f "$0" | acp-scripted-agent';
      await window.configure({ "acpAdapter.agent": ["sh", "-c", line, program] });
    },
  });
  const chat = new Chat(window);

  test("has a picture", async () => {
    await window.page.setViewportSize({ width: 1220, height: 720 });
    await window.setSideBarWidth(460);
    for (const prompt of Object.keys(SCRIPTS).slice(0, -1)) {
      await chat.start();
      await chat.turn(prompt);
    }
    await window.command("Agent: Open Changes");
    await window.page.locator(".monaco-diff-editor .char-insert").first().waitFor();
    await chat.send(NEXT);
    await window.row(/needs you/).waitFor();
    await window.screenshots("readme");
  });
});
