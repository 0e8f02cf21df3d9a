import type {
  AvailableCommand,
  SessionConfigOption,
  SessionModeState,
} from "@agentclientprotocol/sdk";

import { blocks, type Fields, text } from "./json.js";

/**
 * What a session offers to choose and to type, as ACP's replies and updates tell it. They belong
 * to this connection's agent and not to the log, so no projection has them. No I/O.
 */
export class Controls {
  options: readonly SessionConfigOption[] = [];
  modes: SessionModeState | undefined;
  commands: readonly AvailableCommand[] = [];

  /** Take the reply that opened the session. */
  addReply(reply: Fields): void {
    this.options = blocks(reply.configOptions) as SessionConfigOption[];
    this.modes = (reply.modes ?? undefined) as SessionModeState | undefined;
  }

  /** Whether the update was about these. */
  addUpdate(update: Fields): boolean {
    switch (update.sessionUpdate) {
      case "config_option_update":
        this.options = blocks(update.configOptions) as SessionConfigOption[];
        return true;
      case "current_mode_update":
        this.modes &&= { ...this.modes, currentModeId: text(update.currentModeId) };
        return true;
      case "available_commands_update":
        this.commands = blocks(update.availableCommands) as AvailableCommand[];
        return true;
    }
    return false;
  }
}
