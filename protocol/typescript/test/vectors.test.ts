/** The vectors that hold this client and the Python one to the same behaviour. */
import { readFileSync } from "node:fs";

import { describe, expect, test } from "vitest";

import { Controls } from "../src/controls.js";
import { Flow } from "../src/flow.js";
import type { HistoryPage, ProjectionFrame, Projections, SessionEvent } from "../src/generated.js";
import { blocks, type Fields } from "../src/json.js";
import { type Frame, Mirror } from "../src/mirror.js";
import { type CommandNode, viewCommand } from "../src/nodes.js";
import { ReplyText } from "../src/reply.js";
import { ValueStore } from "../src/values.js";

function eachCase<Case>(file: string, check: (vector: Case) => void): void {
  const text = readFileSync(new URL(`../../vectors/${file}.json`, import.meta.url), "utf8");
  describe(file, () => {
    for (const vector of JSON.parse(text) as (Case & { name: string })[]) {
      test(vector.name, () => check(vector));
    }
  });
}

type ValueStep = { seed: Projections } | { frame: ProjectionFrame };

eachCase("values", ({ steps, values }: { steps: ValueStep[]; values: object }) => {
  const store = new ValueStore();
  for (const step of steps) {
    if ("seed" in step) store.seed(step.seed);
    else store.apply(step.frame);
  }
  expect(new Map(store.entries())).toEqual(new Map(Object.entries(values)));
});

eachCase("flow", ({ events, nodes }: { events: SessionEvent[]; nodes: object[] }) => {
  expect(new Flow(events).nodes).toEqual(nodes.map((node) => ({ truncated: false, ...node })));
});

function namedFields(entries: unknown, wanted: unknown): Fields[] {
  return blocks(entries).map((entry, index) => {
    const named = Object.entries(blocks(wanted)[index] ?? {}).map(([name, want]) => [
      name,
      name === "nodes" ? namedFields(entry.nodes, want) : (entry[name] ?? null),
    ]);
    return Object.fromEntries(named) as Fields;
  });
}

interface OverlayCase {
  events: SessionEvent[];
  answerable?: string[];
  terminals?: Record<string, string>;
  flow: Fields[];
}

eachCase("overlay", ({ events, answerable = [], terminals = {}, flow }: OverlayCase) => {
  const mirror = new Mirror();
  mirror.addTail({ events, hasMore: false });
  const read = () =>
    mirror.overlay.flow(mirror.flow, {
      isAnswerable: (id) => answerable.includes(id),
      terminalOutput: (id) => terminals[id],
    });
  expect(namedFields(read(), flow)).toEqual(flow);
  expect(read()).toBe(read());
});

eachCase("controls", (vector: { steps: ({ reply: Fields } | { update: Fields })[] }) => {
  const controls = new Controls();
  for (const step of vector.steps) {
    if ("reply" in step) controls.addReply(step.reply);
    else controls.addUpdate(step.update);
  }
  expect(vector).toEqual({ ...vector, ...controls, modes: controls.modes ?? null });
});

eachCase("reply", ({ updates, text }: { updates: Fields[]; text: string }) => {
  const said = new ReplyText();
  for (const update of updates) said.add(update);
  expect(said.toString()).toBe(text);
});

type MirrorStep =
  | { tail: HistoryPage }
  | { older: HistoryPage; beforeSeq: number }
  | { frame: Frame["method"]; params: Frame["params"] }
  | { expect: object };

eachCase("mirror", ({ steps }: { steps: MirrorStep[] }) => {
  const mirror = new Mirror();
  for (const step of steps) {
    if ("tail" in step) mirror.addTail(step.tail);
    else if ("older" in step) mirror.addOlder(step.beforeSeq, step.older);
    else if ("frame" in step) mirror.addFrame({ method: step.frame, params: step.params } as Frame);
    else {
      const seen = {
        seqs: mirror.flow.nodes.map((node) => node.seq),
        hasGap: mirror.hasGap,
        hasMore: mirror.hasMore,
        values: Object.fromEntries(mirror.values.entries()),
      };
      expect(seen).toEqual({ ...seen, ...step.expect });
    }
  }
});

eachCase("views", ({ node, view }: { node: CommandNode; view: string }) => {
  expect(viewCommand(node, { known: ({ args }) => `custom ${args}` })).toBe(view);
});
