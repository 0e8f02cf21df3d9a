/** `make bench-vscode`. docs/vscode.md has the method and the figures. */
import { loadavg } from "node:os";

import { expect, onTestFinished, test } from "vitest";

import { Chat, say } from "../e2e/chat.js";
import { useWindow } from "../e2e/window.js";

const ROUNDS = 7;
const KEY_MS = 150;

const window = useWindow();
const chat = new Chat(window);

/** That many short replies in Markdown, each followed by a tool call. */
function steps(count: number): string {
  const pair = (n: number) => `say Step **${n}** looks at \`cart.py\`.\ntool read Read cart.py`;
  return Array.from({ length: count }, (_, n) => pair(n)).join("\n");
}

function percentile(samples: number[], share: number): number {
  return samples.toSorted((a, b) => a - b)[Math.ceil(share * samples.length) - 1] ?? NaN;
}

function report(unit: string, samples: Record<string, number[]>): void {
  const rows = Object.entries(samples).map(([name, all]) => {
    const [median, p95, most] = [0.5, 0.95, 1].map((share) => Math.round(percentile(all, share)));
    return [name, { [unit]: all.length, "median ms": median, "p95 ms": p95, "most ms": most }];
  });
  console.table(Object.fromEntries(rows));
  console.log(`Load average: ${loadavg()[0]?.toFixed(1)}`);
}

/** From the click on a session's row to the frame that shows its last message. */
async function timeOpening(title: string): Promise<number> {
  const row = window.row(new RegExp(`^${title}`));
  await row.hover();
  await window.page.waitForTimeout(1_000); // the other adapter's work dies down
  const clicked = await window.page.evaluateHandle(() => ({
    time: new Promise<number>((done) => {
      addEventListener("click", () => done(Date.now()), { capture: true, once: true });
    }),
  }));
  const painted = await window.chat.locator("body").evaluateHandle(
    (body, title) => ({
      time: new Promise<number>((done) => {
        new MutationObserver((_, observer) => {
          if (!body.querySelector(".row:last-child")?.textContent?.includes(title)) return;
          observer.disconnect();
          requestAnimationFrame(() => setTimeout(() => done(Date.now())));
        }).observe(body, { childList: true, subtree: true });
      }),
    }),
    title,
  );
  await row.click();
  const end = await painted.evaluate(({ time }) => time);
  await window.chat.getByRole("combobox", { name: "Model" }).waitFor();
  return end - (await clicked.evaluate(({ time }) => time));
}

test("the newest page of a long session and of a short one", async () => {
  await chat.start();
  const other = await window.connect();
  onTestFinished(() => other.stop());
  const record = async (least: number, script: string) => {
    const session = await other.newSession({ cwd: window.folder });
    let events = 0;
    while (events < least) {
      await session.prompt(script);
      events = (await other.call("session.subscribe", { sessionId: session.id })).lastSeq + 1;
    }
    await session.close();
    return { id: session.id, name: `${events} events`, times: [] as number[] };
  };
  const [short, long] = [await record(1, steps(50)), await record(100_000, steps(500))];
  // Each opening is of a new fork, so the window has nothing of it. The first round warms up.
  for (let round = 0; round <= ROUNDS; round++) {
    for (const { id, name, times } of round % 2 ? [short, long] : [long, short]) {
      const title = `Round ${round} of ${name}`;
      const fork = await other.forkSession(id);
      await fork.execute(`/rename ${title}`);
      await other.closeSession(fork.id);
      const time = await timeOpening(title);
      if (round > 0) times.push(time);
    }
  }
  report("openings", { [short.name]: short.times, [long.name]: long.times });
  const ratio = percentile(long.times, 0.5) / percentile(short.times, 0.5);
  console.log(`Long to short: ${ratio.toFixed(2)} (target: at most 1.5)`);
});

/** For each key that is typed during the turn, from its press to the next frame. */
async function timeTyping(script: string): Promise<number[]> {
  await chat.start();
  const probe = await chat.input.evaluateHandle((input: HTMLElement) => {
    const delays: number[] = [];
    input.addEventListener("keydown", ({ key, timeStamp }) => {
      if (key !== "x") return;
      requestAnimationFrame(() => setTimeout(() => delays.push(performance.now() - timeStamp)));
    });
    return delays;
  });
  // The turn ends in a rule. It is pasted, since `fill` takes minutes over thousands of lines.
  const prompt = `${script}\n${say("\n\n---")}`;
  await chat.input.click();
  await chat.input.evaluate((_, prompt) => navigator.clipboard.writeText(prompt), prompt);
  await chat.input.press("Control+V");
  await expect.poll(async () => (await chat.input.inputValue()).length).toBe(prompt.length);
  await chat.input.press("Enter");
  let isOver = false;
  const over = window.chat.locator("hr").waitFor({ state: "attached", timeout: 0 });
  void over.finally(() => (isOver = true));
  // No key waits for the one before it, or a stall would count only once.
  const presses = [];
  while (!isOver) {
    presses.push(window.page.keyboard.press("x"));
    await new Promise((done) => setTimeout(done, KEY_MS));
  }
  await Promise.all(presses);
  expect(await chat.input.inputValue()).toBe("x".repeat(presses.length));
  return probe.jsonValue();
}

test("typing during a flood", async () => {
  const scripts = {
    "a silent agent": "sleep 4",
    "100,000 chunks": "stream 100000",
    "2,000 replies and tool calls": steps(2_000),
  };
  const delays: Record<string, number[]> = {};
  for (let round = 0; round < 3; round++) {
    for (const [name, script] of Object.entries(scripts)) {
      (delays[name] ??= []).push(...(await timeTyping(script)));
    }
  }
  report("keys", delays);
});
