/** The agent's `fs/*`: it sees what the user sees, saved or not. */
import { realpath } from "node:fs/promises";
import { isAbsolute, relative } from "node:path";

import * as vscode from "vscode";

const { workspace } = vscode;

export async function readFile(path: string): Promise<string> {
  const uri = uriOf(path);
  // A buffer with no changes may lag behind what a command has just written.
  const document = await unsaved(uri);
  return document?.getText() ?? workspace.decode(await workspace.fs.readFile(uri), { uri });
}

/** Unsaved changes are replaced by an edit, so Undo brings them back. */
export async function writeFile(path: string, text: string): Promise<void> {
  const uri = uriOf(path);
  const document = await unsaved(uri);
  if (!document) {
    const { encoding } = await workspace.openTextDocument(uri).then(
      (existing) => existing,
      () => ({ encoding: undefined }),
    );
    const bytes = encoding ? workspace.encode(text, { encoding }) : workspace.encode(text, { uri });
    return workspace.fs.writeFile(uri, await bytes);
  }
  const edit = new vscode.WorkspaceEdit();
  edit.replace(document.uri, new vscode.Range(0, 0, document.lineCount, 0), text);
  if (!(await workspace.applyEdit(edit)) || !(await document.save())) {
    throw new Error(`${path} has unsaved changes in the editor, and could not be saved.`);
  }
}

function uriOf(path: string): vscode.Uri {
  if (!isAbsolute(path)) throw new Error(`The path ${JSON.stringify(path)} is not absolute.`);
  return vscode.Uri.file(path);
}

/** An agent may have resolved the links in a path, and on Windows changed its letter case. */
async function unsaved(uri: vscode.Uri): Promise<vscode.TextDocument | undefined> {
  const real = ({ fsPath }: vscode.Uri) => realpath(fsPath).catch(() => fsPath);
  const wanted = await real(uri);
  for (const open of workspace.textDocuments) {
    if (!open.isDirty || open.uri.scheme !== "file") continue;
    if (relative(await real(open.uri), wanted) === "") return open;
  }
  return undefined;
}
