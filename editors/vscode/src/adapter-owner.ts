import { type SpawnedAdapter, spawnAdapter } from "acp-adapter-client/node";
import * as vscode from "vscode";

export type AdapterState = "starting" | "running" | "failed";

/** This window's adapter process. It is started again when it dies. */
export class AdapterOwner {
  state: AdapterState = "starting";
  /** The same object across restarts, and so are its sessions. A change of settings replaces it. */
  adapter: SpawnedAdapter | undefined;
  readonly #changed = new vscode.EventEmitter<void>();
  /** Fires when `state` or `adapter` has changed. */
  readonly onDidChange = this.#changed.event;
  #starting: Promise<SpawnedAdapter> | undefined;

  constructor(private readonly log: vscode.LogOutputChannel) {}

  /** The running adapter, which is started if need be. */
  ready(): Promise<SpawnedAdapter> {
    return (this.#starting ??= this.#track(this.#spawn()));
  }

  async stop(): Promise<void> {
    const { adapter } = this;
    this.adapter = undefined;
    await adapter?.stop();
  }

  async #spawn(): Promise<SpawnedAdapter> {
    const settings = vscode.workspace.getConfiguration("acpAdapter");
    const adapter = await spawnAdapter({
      command: settings.get<[string, ...string[]]>("command"),
      agent: settings.get<string[]>("agent"),
      holdPermissions: true,
      onStderr: (line) => this.log.info(line),
    });
    adapter.subscribe(() => {
      if (!adapter.error || this.adapter !== adapter || this.state !== "running") return;
      this.#starting = this.#track(adapter.restart().then(() => adapter));
    });
    return adapter;
  }

  #track(starting: Promise<SpawnedAdapter>): Promise<SpawnedAdapter> {
    const enter = (state: AdapterState) => {
      this.state = state;
      this.#changed.fire();
    };
    enter("starting");
    starting.then(
      (adapter) => {
        this.adapter = adapter;
        enter("running");
      },
      () => enter("failed"),
    );
    return starting;
  }
}
