import { expect, test } from "vitest";

import { closeUnused } from "../../src/sessions/unused.js";

test("past eight sessions, the idle one that was shown longest ago is closed", () => {
  const [closed, busy] = [[] as string[], new Set(["a"])];
  let changed = () => {};
  const chat = { current: { id: "" }, onDidChangeCurrent: (then: () => void) => (changed = then) };
  const owner = { adapter: { closeSession: (id: string) => Promise.resolve(closed.push(id)) } };
  const rows = { find: (id: string) => ({ state: busy.has(id) ? "waiting" : "idle" }) };
  closeUnused(owner as never, rows as never, chat as never, () => expect.unreachable());
  const show = (ids: string) => {
    for (const id of ids) {
      chat.current = { id };
      changed();
    }
  };

  show("abcdefghb");
  expect(closed).toEqual([]);
  show("ij");
  expect(closed).toEqual(["c"]);
  busy.clear();
  show("j");
  expect(closed).toEqual(["c", "a"]);
});
