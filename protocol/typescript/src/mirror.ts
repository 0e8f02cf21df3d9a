import { Flow } from "./flow.js";
import type { SessionEvent, Frames, HistoryPage } from "./generated.js";
import { Overlay } from "./overlay.js";
import { ValueStore } from "./values.js";

/** A frame, named without the leading underscore. */
export type Frame = {
  [Name in keyof Frames]: { method: Name; params: Frames[Name] };
}[Exclude<keyof Frames, "session/listed">];

/**
 * A client's copy of a session: its values, and an unbroken run of its newest events.
 * It takes pages and frames in any order, and says when the tail page is needed. No I/O.
 */
export class Mirror {
  readonly values = new ValueStore();
  flow = new Flow();
  overlay = new Overlay();
  hasMore = false;
  firstSeq = 0;
  lastSeq = -1;
  #announcedSeq = -1;
  readonly #early = new Map<number, SessionEvent>();
  // Kept so that the flow can be built again behind an older page.
  #settled: SessionEvent[] = [];
  #stream: SessionEvent[] = [];

  /** Whether the log is known to hold events that never arrived. */
  get hasGap(): boolean {
    return this.#announcedSeq > this.lastSeq;
  }

  addFrame({ method, params }: Frame): void {
    if (method === "session/projection") {
      this.values.apply(params);
    } else if (method === "session/subscribed") {
      this.#announcedSeq = Math.max(this.#announcedSeq, params.lastSeq);
    } else if (method === "session/event" && params.event.seq > this.lastSeq) {
      this.#announcedSeq = Math.max(this.#announcedSeq, params.event.seq);
      this.#early.set(params.event.seq, params.event);
      this.#catchUp();
    }
  }

  /** Whether a tail page reaches back to what is held. */
  joins(page: HistoryPage): boolean {
    return startOf(page) <= this.lastSeq + 1;
  }

  /** Take the tail page. If it does not join what is held, start over from it. */
  addTail(page: HistoryPage): void {
    if (page.projections) this.values.seed(page.projections);
    if (!this.joins(page)) {
      [this.flow, this.#settled, this.#stream] = [new Flow(), [], []];
      this.overlay = new Overlay();
      [this.hasMore, this.firstSeq] = [true, startOf(page)];
    }
    for (const event of page.events) {
      if (event.seq > this.lastSeq) this.#append(event);
    }
    for (const seq of this.#early.keys()) {
      if (seq <= this.lastSeq) this.#early.delete(seq);
    }
    this.#catchUp();
  }

  /** Take the page before `beforeSeq`, unless the start has moved since it was asked for. */
  addOlder(beforeSeq: number, page: HistoryPage): void {
    if (beforeSeq !== this.firstSeq) return;
    this.hasMore = page.hasMore;
    this.firstSeq = startOf(page);
    this.#settled = page.events.concat(this.#settled);
    const events = this.#settled.concat(this.#stream).sort((a, b) => a.seq - b.seq);
    const old = this.overlay;
    [this.flow, this.overlay] = [new Flow(events), new Overlay(events)];
    this.overlay.keepLive(old);
  }

  #catchUp(): void {
    for (let next; (next = this.#early.get(this.lastSeq + 1));) {
      this.#early.delete(next.seq);
      this.#append(next);
    }
  }

  #append(event: SessionEvent): void {
    this.lastSeq = event.seq;
    this.flow.add(event);
    this.overlay.add(event);
    (event.type === "acp/update" ? this.#stream : this.#settled).push(event);
    if (event.type === "assistant/message" || event.type === "turn/end") this.#stream = [];
  }
}

function startOf({ events, hasMore }: HistoryPage): number {
  return hasMore ? (events[0]?.seq ?? 0) : 0;
}
