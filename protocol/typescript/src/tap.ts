import { type AnyMessage, RequestError, type Stream } from "@agentclientprotocol/sdk";

import { type Fields, fields, text } from "./json.js";

export interface Observer {
  /** Returns whether the SDK gets the notification too. */
  notified(method: string, params: Fields): boolean;
  /** A request has succeeded, whether this client or its caller made it. */
  replied(method: string, params: Fields, result: Fields): void;
  /** The result of the other side's request, or undefined to leave it to the SDK. */
  asked(method: string, params: Fields, signal: AbortSignal): Promise<Fields> | undefined;
}

/**
 * Stands between a stream and the SDK. So the caller's `app` stays unchanged and can serve many
 * connections, and replies and updates are seen in their order on the wire.
 */
export class Tap {
  readonly stream: Stream;
  readonly #writer: WritableStreamDefaultWriter<AnyMessage>;
  readonly #sent = new Map<unknown, Fields>();
  readonly #answering = new Map<unknown, AbortController>();

  constructor(
    { readable, writable }: Stream,
    private readonly observer: Observer,
  ) {
    this.#writer = writable.getWriter();
    this.stream = {
      readable: readable.pipeThrough(
        new TransformStream<AnyMessage, AnyMessage>({
          transform: (message, controller) => {
            if (this.#take(fields(message))) controller.enqueue(message);
          },
        }),
      ),
      writable: new WritableStream({
        write: (message) => {
          if ("method" in message && "id" in message) this.#sent.set(message.id, fields(message));
          return this.#writer.write(message);
        },
        close: () => this.#writer.close(),
        abort: (reason) => this.#writer.abort(reason),
      }),
    };
  }

  /** Withdraw the requests that are being answered. */
  close(): void {
    for (const request of this.#answering.values()) request.abort();
  }

  /** Returns whether the message goes on to the SDK. */
  #take(message: Fields): boolean {
    const [id, method, params] = [message.id, text(message.method), fields(message.params)];
    if (!method) {
      const request = this.#sent.get(id);
      this.#sent.delete(id);
      if (request && "result" in message) {
        this.observer.replied(text(request.method), fields(request.params), fields(message.result));
      }
      return true;
    }
    if (method === "$/cancel_request") this.#answering.get(params.requestId)?.abort();
    if (id === undefined) return this.observer.notified(method, params);
    const request = new AbortController();
    const result = this.observer.asked(method, params, request.signal);
    if (!result) return true;
    this.#answering.set(id, request);
    void this.#reply(id, result);
    return false;
  }

  async #reply(id: unknown, result: Promise<Fields>): Promise<void> {
    const outcome = await result.then(
      (result) => ({ result }),
      (error: unknown) => {
        const code = error instanceof RequestError ? error.code : -32603;
        return { error: { code, message: error instanceof Error ? error.message : String(error) } };
      },
    );
    this.#answering.delete(id);
    // If the stream has failed, its reader tells why.
    await this.#writer.write({ jsonrpc: "2.0", id, ...outcome } as AnyMessage).catch(() => {});
  }
}
