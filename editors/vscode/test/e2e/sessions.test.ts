import { expect, test } from "vitest";

import { useWindow } from "./window.js";

const window = useWindow();

test("starts a session", async () => {
  await window.newSession();
  await window.screenshots("sessions");
  expect(await window.sideBar.textContent()).toContain("Sessions");
});
