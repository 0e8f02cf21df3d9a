import {
  listAgents,
  type ProcessOptions,
  type SpawnedAdapter,
  spawnAdapter,
  type SpawnOptions,
} from "acp-adapter-client/node";
import * as vscode from "vscode";

import { adapterProgram, fingerprint, setting } from "./settings.js";
import { codeOf, messageOf } from "./text.js";

export type AdapterState = "starting" | "running" | "failed";

const MOST_DEATHS = 3;
const DEATHS_WITHIN_MS = 60_000;
const METHOD_NOT_FOUND = -32601;

/** This window's adapter process. It is started again when it dies, unless it keeps dying. */
export class AdapterOwner {
  state: AdapterState = "starting";
  /** Why the state is `failed`. */
  error: unknown;
  /** The same object after a death, and so are its sessions. `replace` brings another. */
  adapter: SpawnedAdapter | undefined;
  /** How the adapter was started. */
  launch: ProcessOptions = {};
  readonly #changed = new vscode.EventEmitter<void>();
  /** Fires when `state` or `adapter` has changed. */
  readonly onDidChange = this.#changed.event;
  #starting: Promise<SpawnedAdapter> | undefined;
  #deaths: number[] = [];
  #settings = fingerprint();

  constructor(
    private readonly log: vscode.LogOutputChannel,
    private readonly handlers: Pick<SpawnOptions, "readFile" | "writeFile" | "runTerminal">,
  ) {}

  get hasAgent(): boolean {
    return Boolean(this.launch.agent?.length || this.launch.agentName);
  }

  /** Whether the settings have changed since the start. */
  get isOutdated(): boolean {
    return this.#settings !== fingerprint();
  }

  /** The running adapter, which is started if need be. */
  ready(): Promise<SpawnedAdapter> {
    return this.#starting ?? this.#track(this.#spawn());
  }

  /** Start afresh, by the settings as they are now. */
  replace(): Promise<SpawnedAdapter> {
    [this.#deaths, this.#settings] = [[], fingerprint()];
    return this.#track(this.stop().then(() => this.#spawn()));
  }

  async stop(): Promise<void> {
    const [starting, adapter] = [this.#starting, this.adapter];
    this.#starting = this.adapter = undefined;
    await (adapter ?? (await starting?.catch(() => undefined)))?.stop();
  }

  async #spawn(): Promise<SpawnedAdapter> {
    const program = adapterProgram();
    this.launch = { ...program, ...(await chosenAgent(program)) };
    let lastWords = "";
    const adapter = await spawnAdapter({
      ...this.launch,
      ...this.handlers,
      holdPermissions: true,
      capabilities: { auth: { terminal: true }, _meta: { terminal_output: true } },
      onStderr: (line) => this.log.info((lastWords = line)),
    });
    try {
      // A call that does nothing. The handshake would wait for the agent, and history need not.
      await adapter.call("session.unsubscribeList", {});
    } catch (error) {
      const isOld = codeOf(error) === METHOD_NOT_FOUND;
      await adapter.stop();
      const why = isOld ? "acp-adapter is older than this extension. Update it." : lastWords;
      throw why ? new Error(why, { cause: error }) : error;
    }
    adapter.subscribe(() => {
      if (adapter.error && this.adapter === adapter && this.state === "running") {
        void this.#track(this.#revive(adapter));
      }
    });
    return adapter;
  }

  async #revive(adapter: SpawnedAdapter): Promise<SpawnedAdapter> {
    while (adapter.error && this.adapter === adapter) {
      this.log.warn(adapter.error.message);
      const now = Date.now();
      this.#deaths = [...this.#deaths.filter((time) => now - time < DEATHS_WITHIN_MS), now];
      if (this.#deaths.length > MOST_DEATHS) throw adapter.error;
      // It may be back although this fails, as when the agent wants a login again.
      await adapter.restart().catch((error) => this.log.warn(messageOf(error)));
    }
    return adapter;
  }

  #track(starting: Promise<SpawnedAdapter>): Promise<SpawnedAdapter> {
    const enter = (state: AdapterState, adapter: SpawnedAdapter | undefined, error?: unknown) => {
      if (this.#starting !== starting) return; // it was stopped or replaced meanwhile
      [this.state, this.adapter, this.error] = [state, adapter, error];
      if (error) this.log.error(messageOf(error));
      this.#changed.fire();
    };
    this.#starting = starting;
    starting.then(
      (adapter) => {
        this.log.info(`The adapter runs as process ${adapter.pid}.`);
        enter("running", adapter);
      },
      (error) => enter("failed", this.adapter, error),
    );
    enter("starting", this.adapter);
    return starting;
  }
}

async function chosenAgent(program: ProcessOptions): Promise<ProcessOptions> {
  const agent = setting("agent");
  if (agent.length > 0) return typeof agent === "string" ? { agentName: agent } : { agent };
  const found = (await listAgents(program)).filter((named) => named.program !== null);
  return { agentName: (found.find((named) => named.default) ?? found[0])?.name };
}
