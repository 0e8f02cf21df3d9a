/** Those who want to hear of a change. */
export class Listeners {
  readonly #listeners = new Set<() => void>();

  readonly subscribe = (listener: () => void): (() => void) => {
    const own = () => listener();
    this.#listeners.add(own);
    return () => void this.#listeners.delete(own);
  };

  announce(): void {
    // Each in a microtask of its own, so that no listener's exception reaches the connection.
    for (const listener of this.#listeners) {
      queueMicrotask(() => this.#listeners.has(listener) && listener());
    }
  }
}
