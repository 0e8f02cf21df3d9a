const REST_MS = 40;

/** Runs once the page is painted and has rested, so that a flood leaves time for the keys. */
export function afterPaint(work: () => void): void {
  requestAnimationFrame(() => setTimeout(work, REST_MS));
}
