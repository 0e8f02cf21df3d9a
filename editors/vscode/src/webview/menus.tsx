import type { SessionConfigSelectGroup, SessionConfigSelectOption } from "@agentclientprotocol/sdk";
import { memo, type ReactNode } from "react";

import type { ChatState } from "../chat/messages.js";
import { useAct } from "./host.js";
import { Icon } from "./icon.js";

type Choice = SessionConfigSelectOption | SessionConfigSelectGroup;

// Their choices say what they are. Another option's may be a bare "Off".
const SELF_EXPLAINING = new Set(["agent", "mode", "model", "permissions"]);

/** The agent, model, mode and permissions, and any other option that the session has. */
export const Menus = memo(function Menus({
  options,
  modes,
}: Pick<ChatState, "options" | "modes">): ReactNode {
  const act = useAct();
  const hasModeOption = options.some(({ id, category }) => category === "mode" || id === "mode");
  return (
    <div className="menus">
      {modes && !hasModeOption && (
        <Menu
          name="Mode"
          value={modes.currentModeId}
          choices={modes.availableModes.map(({ id, name }) => ({ value: id, name }))}
          choose={(id) => act({ type: "mode", id })}
        />
      )}
      {options.map((option) => {
        const choose = (value: string | boolean) => act({ type: "option", id: option.id, value });
        return option.type === "boolean" ? (
          <label key={option.id} className="menu">
            <input
              type="checkbox"
              checked={option.currentValue}
              onChange={({ target }) => choose(target.checked)}
            />
            {option.name}
          </label>
        ) : (
          <Menu
            key={option.id}
            name={option.name}
            showsName={
              !SELF_EXPLAINING.has(option.id) && !SELF_EXPLAINING.has(option.category ?? "")
            }
            value={option.currentValue}
            choices={option.options}
            choose={choose}
          />
        );
      })}
    </div>
  );
});

function Menu(props: {
  name: string;
  showsName?: boolean;
  value: string;
  choices?: readonly Choice[];
  choose: (value: string) => void;
}): ReactNode {
  const { name, showsName, value, choices, choose } = props;
  if (!choices) return null;
  return (
    <span className="menu">
      {showsName && <span aria-hidden>{name}:</span>}
      <select
        aria-label={name}
        title={name}
        value={value}
        onChange={({ target }) => choose(target.value)}
      >
        {choices.map(item)}
      </select>
      <Icon name="chevron-down" />
    </span>
  );
}

function item(choice: Choice): ReactNode {
  return "group" in choice ? (
    <optgroup key={choice.group} label={choice.name}>
      {choice.options.map(item)}
    </optgroup>
  ) : (
    <option key={choice.value} value={choice.value} title={choice.description ?? undefined}>
      {choice.name}
    </option>
  );
}
