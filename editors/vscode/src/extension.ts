import { resolve } from "node:path";

import * as vscode from "vscode";

import { AdapterOwner } from "./adapter-owner.js";
import { ChatView } from "./chat/view.js";
import { type Commands, run } from "./commands.js";
import { FirstStart, TOUR } from "./first-start.js";
import { SessionActions } from "./sessions/actions.js";
import { SessionRows, titleOf } from "./sessions/rows.js";
import { SessionTree } from "./sessions/tree.js";
import { closeUnused } from "./sessions/unused.js";
import { folders, SECTION } from "./settings.js";
import { showStatus } from "./status-bar.js";
import { isAuthRequired, messageOf, withoutLinks } from "./text.js";
import { Diffs } from "./workspace/diffs.js";
import { readFile, writeFile } from "./workspace/files.js";
import { AgentTerminals } from "./workspace/terminals.js";

let stopAdapter: (() => Promise<void>) | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("ACP Adapter", { log: true });
  const terminals: AgentTerminals = new AgentTerminals((id) => sessions.folderOf(id));
  const owner = new AdapterOwner(log, { readFile, writeFile, runTerminal: terminals.run });
  const firstStart = new FirstStart(owner);
  const sessions = new SessionRows(owner, report);
  const chat = new ChatView(context, owner);
  const actions = new SessionActions(owner, sessions, chat);
  const diffs = new Diffs();
  stopAdapter = () => owner.stop();

  function report(error: unknown): void {
    const needsLogin = isAuthRequired(error);
    // The welcome view takes the place of the others, and must not hide sessions for a login.
    if (needsLogin && sessions.rows.length === 0) firstStart.setNeedsLogin(true);
    if (firstStart.problem && (needsLogin || error === owner.error)) {
      void vscode.commands.executeCommand("acpAdapter.welcome.focus");
    } else if (needsLogin) {
      void vscode.window
        .showWarningMessage("The agent needs a login.", "Log In")
        .then((choice) => choice && run("loginAndStart"));
    } else {
      log.error(messageOf(error));
      void vscode.window
        .showErrorMessage(withoutLinks(messageOf(error)), "Show Log")
        .then((choice) => choice && log.show());
    }
  }

  /** A row's menu names its session. The palette means the one that is shown. */
  function onSession<Rest extends unknown[]>(act: (id: string, ...rest: Rest) => Promise<void>) {
    return (id = chat.current?.id, ...rest: Rest) => id && act(id, ...rest);
  }

  const commands = {
    newSession: () => actions.create(),
    openSession: (id, seq) => chat.show(id, seq),
    pickSession: () => actions.pick(),
    search: () => actions.search(),
    showMore: () => sessions.showMore(),
    renameSession: onSession((id) => actions.rename(id)),
    forkSession: onSession((id) => actions.fork(id)),
    deleteSession: onSession((id) => actions.delete(id)),
    exportSession: onSession((id) => actions.export(id)),
    openChanges: onSession(async (sessionId, only?: Commands["openChanges"][1]) => {
      const adapter = await owner.ready();
      const { turn, path } = only ?? {};
      const changes = await adapter.call("session.diff", { sessionId, turn, path });
      const title = `Changes: ${titleOf(sessions.find(sessionId) ?? {})}`;
      await diffs.showAll(await sessions.folderOf(sessionId), title, changes);
    }),
    openDiff: async (diff) => diffs.showFile(await sessions.folderOf(chat.current?.id ?? ""), diff),
    openFile: async (path, line) => {
      const file = resolve(await sessions.folderOf(chat.current?.id ?? ""), path);
      const selection = line ? new vscode.Range(line - 1, 0, line - 1, 0) : undefined;
      await vscode.commands.executeCommand("vscode.open", vscode.Uri.file(file), { selection });
    },
    addSelection: async () => {
      const editor = vscode.window.activeTextEditor;
      if (editor) await chat.addSelection(editor);
    },
    stop: () => chat.current?.cancel(),
    installAdapter: () => firstStart.installAdapter(),
    locateAdapter: () => firstStart.locateAdapter(),
    chooseAgent: () => firstStart.chooseAgent(),
    tryDemo: async () => {
      await firstStart.chooseDemoAgent();
      await applySettings();
      if (owner.isOutdated) return; // the tour must not go to a real agent
      await (await actions.create())?.prompt(TOUR);
    },
    login: () => firstStart.login(),
    loginAndStart: async () => (await firstStart.login()) && actions.create(),
    restart: () => owner.replace(),
    showLog: () => log.show(),
  } satisfies { [Name in keyof Commands]: (...args: Commands[Name]) => unknown } & Record<
    string,
    unknown
  >;

  async function applySettings(): Promise<void> {
    if (!owner.isOutdated) return;
    const question = "The new settings need a restart of the adapter, which ends its turns.";
    const isBusy = sessions.rows.some((row) => row.state !== "idle") && owner.state === "running";
    if (isBusy && !(await vscode.window.showWarningMessage(question, "Restart"))) return;
    if (owner.isOutdated) await owner.replace();
  }

  context.subscriptions.push(
    log,
    terminals,
    firstStart,
    sessions,
    chat,
    diffs,
    new SessionTree(sessions, chat),
    showStatus(owner, sessions, chat),
    closeUnused(owner, sessions, chat, report),
    vscode.window.registerWebviewViewProvider(ChatView.id, chat, {
      webviewOptions: { retainContextWhenHidden: true },
    }),
    chat.onDidChangeCurrent(() =>
      vscode.commands.executeCommand("setContext", "acpAdapter.hasCurrent", !!chat.current),
    ),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration(SECTION)) applySettings().catch(report);
    }),
    ...Object.entries(commands).map(([name, handler]) =>
      vscode.commands.registerCommand(`acpAdapter.${name}`, async (...args: unknown[]) => {
        try {
          await (handler as (...args: unknown[]) => unknown)(...args);
        } catch (error) {
          report(error);
        }
      }),
    ),
  );
  if (folders().length > 0) void owner.ready(); // the welcome view tells of a failure
}

export function deactivate(): Promise<void> | undefined {
  return stopAdapter?.();
}
