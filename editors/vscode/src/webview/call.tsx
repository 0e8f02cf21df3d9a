/** What a tool call holds: its command, diffs and output. */
import type { Diff, ToolCallContent, ToolCallUpdate } from "@agentclientprotocol/sdk";
import { structuredPatch } from "diff";
import { memo, type ReactNode } from "react";

import { BlockView } from "./blocks.js";
import { host } from "./host.js";
import { IconButton } from "./icon.js";
import { Code, FileLink } from "./markdown.js";
import { plainOutput } from "./text.js";

const LONGEST_OUTPUT = 100_000;

export function CallBody({ call, output }: { call: ToolCallUpdate; output?: string }): ReactNode {
  const content = call.content ?? [];
  const hasDiff = content.some(({ type }) => type === "diff");
  const isProse = call.kind === "think" || call.kind === "switch_mode";
  const hasResult = output !== undefined || content.some(({ type }) => type !== "terminal");
  return (
    <>
      {!hasDiff &&
        call.locations?.map(({ path, line }, index) => (
          <FileLink key={index} path={path} line={line ?? undefined}>
            {baseName(path)}
          </FileLink>
        ))}
      <Input input={call.rawInput} onlyCommand={hasDiff || (isProse && hasResult)} />
      {output ? <Output text={output} /> : null}
      {content.map((item, index) => (
        <Content key={index} item={item} isProse={isProse} />
      ))}
      {!hasResult && call.rawOutput != null && <Output text={shown(call.rawOutput)} />}
    </>
  );
}

/** A permission request is judged by its input, so all shows that no diff or plan repeats. */
function Input({ input, onlyCommand }: { input: unknown; onlyCommand: boolean }): ReactNode {
  if (input == null) return null;
  if (typeof input !== "object") return <Output text={shown(input)} />;
  const { command, ...rest } = input as Record<string, unknown>;
  const line = Array.isArray(command) ? command.map(quoted).join(" ") : command;
  const fields = onlyCommand ? [] : Object.entries(rest).filter(([, value]) => value != null);
  return (
    <>
      {line != null && <Code text={shown(line)} language="bash" />}
      {fields.length > 0 && (
        <pre className="input">
          {fields.map(([key, value]) => `${key}: ${shown(value)}`).join("\n")}
        </pre>
      )}
    </>
  );
}

function Content({ item, isProse }: { item: ToolCallContent; isProse: boolean }): ReactNode {
  if (item.type === "diff")
    return <DiffView path={item.path} oldText={item.oldText} newText={item.newText} />;
  if (item.type !== "content") return null;
  const block = item.content;
  if (block.type !== "text" || isProse) return <BlockView block={block} />;
  // Agents fence their output for editors that take it as Markdown.
  const fenced = /^(`{3,})\w*\n([^]*)\n\1\s*$/.exec(block.text)?.[2];
  return <Output text={fenced ?? block.text} />;
}

const Output = memo(function Output({ text }: { text: string }): ReactNode {
  const cut = text.length > LONGEST_OUTPUT ? "(Only the end is shown.)\n" : "";
  return (
    <div className="output">
      <pre>{cut + plainOutput(text.slice(-LONGEST_OUTPUT))}</pre>
    </div>
  );
});

const DiffView = memo(function DiffView({ path, oldText, newText }: Diff): ReactNode {
  const old = oldText ?? "";
  const patch = structuredPatch("", "", old, newText, "", "", { context: 2, maxEditLength: 1000 });
  const whole = (sign: string, text: string) => (text ? text.split("\n").map((l) => sign + l) : []);
  const hunks = patch?.hunks ?? [{ lines: [...whole("-", old), ...whole("+", newText)] }];
  return (
    <figure className="diff">
      <figcaption>
        <FileLink path={path}>{baseName(path)}</FileLink>
        <IconButton
          icon="diff"
          label="Open in the diff editor"
          onClick={() => host.postMessage({ type: "openDiff", diff: { path, oldText, newText } })}
        />
      </figcaption>
      <div className="hunks">
        {hunks.map(({ lines }, index) => (
          <pre key={index}>
            {lines.map((line, index) => {
              const Line = line[0] === "+" ? "ins" : line[0] === "-" ? "del" : "span";
              return line[0] !== "\\" && <Line key={index}>{`${line[0]} ${line.slice(1)}`}</Line>;
            })}
          </pre>
        ))}
      </div>
    </figure>
  );
});

function baseName(path: string): string {
  return path.split(/[/\\]/).at(-1) ?? path;
}

function quoted(word: unknown): string {
  const text = shown(word);
  return /^[\w./=:-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

function shown(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value, null, 2);
}
