import * as vscode from "vscode";

import { AdapterOwner } from "./adapter-owner.js";
import { ChatView } from "./chat/view.js";

let owner: AdapterOwner | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("ACP Adapter", { log: true });
  const adapters = (owner = new AdapterOwner(log));
  const chat = new ChatView(context, owner);
  context.subscriptions.push(
    log,
    chat,
    vscode.window.registerWebviewViewProvider(ChatView.id, chat),
    vscode.commands.registerCommand("acpAdapter.newSession", async () => {
      const cwd = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath;
      if (cwd) await chat.show((await (await adapters.ready()).newSession({ cwd })).id);
    }),
  );
}

export function deactivate(): Promise<void> | undefined {
  return owner?.stop();
}
