import type { ReactNode } from "react";

/** A codicon. Without a label, screen readers skip it. */
export function Icon({ name, label }: { name: string; label?: string }): ReactNode {
  const meaning = label
    ? { role: "img", "aria-label": label, title: label }
    : { "aria-hidden": true };
  return <i className={`codicon codicon-${name}`} {...meaning} />;
}

export function IconButton(props: {
  icon: string;
  label: string;
  disabled?: boolean;
  onClick: () => void;
}): ReactNode {
  const { icon, label, ...rest } = props;
  return (
    <button className="icon" title={label} aria-label={label} {...rest}>
      <Icon name={icon} />
    </button>
  );
}
