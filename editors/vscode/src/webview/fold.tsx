import { type ReactNode, useState } from "react";

import { Icon } from "./icon.js";

/** A row that opens. It follows `open` until the user has chosen, and draws its body only then. */
export function Fold(props: {
  className: string;
  summary: ReactNode;
  /** Buttons beside the summary. */
  actions?: ReactNode;
  open?: boolean;
  children: ReactNode;
}): ReactNode {
  const [chosen, choose] = useState<boolean>();
  const isOpen = chosen ?? props.open ?? false;
  return (
    <div className={`fold ${props.className}`}>
      <div className="head">
        <button className="summary" aria-expanded={isOpen} onClick={() => choose(!isOpen)}>
          {props.summary}
          <Icon name={isOpen ? "chevron-down" : "chevron-right"} />
        </button>
        {props.actions}
      </div>
      {isOpen && <div className="body">{props.children}</div>}
    </div>
  );
}
