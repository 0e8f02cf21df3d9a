import type { CommandNode, FlowEntry } from "acp-adapter-client";
import { CommandView, useChat, useSession } from "acp-adapter-client/react";
import { memo, type ReactNode } from "react";

/** One command has a view of its own. All others get the generic card. */
const VIEWS = {
  star: ({ node }: { node: CommandNode }) => <p className="starred">★ {node.text}</p>,
};

export function Transcript(props: { attempt: (action: Promise<unknown>) => void }): ReactNode {
  const { flow, hasMore, loadOlder } = useChat();
  return (
    <main>
      <div role="log">
        {hasMore && <button onClick={() => props.attempt(loadOlder())}>Show older</button>}
        {flow.map((node) => (
          <Entry key={node.seq} node={node} />
        ))}
      </div>
    </main>
  );
}

// A node that has not changed keeps its identity, so a chunk redraws one entry.
const Entry = memo(function Entry({ node }: { node: FlowEntry }): ReactNode {
  const session = useSession();
  switch (node.kind) {
    case "command":
      return <CommandView node={node} views={VIEWS} />;
    case "permission":
      return (
        <p className="permission">
          Allow “{node.call.title}”?{" "}
          {node.answerable
            ? node.options.map(({ optionId, name }) => (
                <button key={optionId} onClick={() => session.answer(node, optionId)}>
                  {name}
                </button>
              ))
            : node.status}
        </p>
      );
    case "tool":
      return (
        <p className="tool" data-status={node.call.status}>
          {node.call.title}
        </p>
      );
    case "message":
      return (
        <p className={node.role}>
          {node.content.map((block, index) => (
            <span key={index} className={block.type}>
              {"text" in block ? block.text : `[${block.type}]`}
            </span>
          ))}
        </p>
      );
  }
});
