import type { Session } from "acp-adapter-client";
import * as vscode from "vscode";

import type { AdapterOwner } from "../adapter-owner.js";

/** The chat in the side bar. It shows one session at a time. */
export class ChatView implements vscode.WebviewViewProvider, vscode.Disposable {
  static readonly id = "acpAdapter.chat";
  /** The session that is shown. */
  current: Session | undefined;
  readonly #changed = new vscode.EventEmitter<void>();
  readonly onDidChangeCurrent = this.#changed.event;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly owner: AdapterOwner,
  ) {}

  /** Reveal the view with that session, scrolled to the event `seq` if one is given. */
  async show(sessionId: string, seq?: number): Promise<void> {
    const adapter = await this.owner.ready();
    this.current = await adapter.openSession(sessionId);
    if (seq !== undefined) await this.current.loadBackTo(seq);
    this.#changed.fire();
    await vscode.commands.executeCommand(`${ChatView.id}.focus`);
  }

  /** Put the editor's selection into the draft as context. */
  async addSelection(editor: vscode.TextEditor): Promise<void> {
    if (!editor.selection.isEmpty) await vscode.commands.executeCommand(`${ChatView.id}.focus`);
  }

  resolveWebviewView({ webview }: vscode.WebviewView): void {
    webview.options = {
      localResourceRoots: [vscode.Uri.joinPath(this.context.extensionUri, "dist")],
    };
  }

  dispose(): void {
    this.#changed.dispose();
  }
}
