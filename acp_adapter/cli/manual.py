"""The words of `--help`."""

from typing import NamedTuple


class Page(NamedTuple):
    operands: str
    summary: str
    about: str
    examples: str
    json: str | None = None


SUBCOMMANDS = {
    "run": Page(
        "PROMPT [-- AGENT [ARG]...]",
        "one turn or command with no editor, or rounds until a check passes",
        "Run one turn or slash command. The answer streams to stdout, and progress to\n"
        "stderr. Ctrl-C cancels the turn. Nobody is there to ask, so the agent's\n"
        "permission requests are rejected unless the preset allows them.\n\n"
        "With --until, PROMPT becomes the session's goal. CHECK runs after each round,\n"
        "and the agent gets its output, until it passes or the rounds are used up.",
        "  acp-adapter run 'Explain this repository' -- opencode acp\n"
        "  acp-adapter run --session 3f2a '/rename Tour of the code'\n"
        "  acp-adapter run --permissions allow-all --until 'make test' \\\n"
        "      'Fix the failing test' -- opencode acp\n"
        "  acp-adapter run --session 3f2a --until 'make test' -- opencode acp",
        "print {sessionId, stopReason, text, projections} at the end",
    ),
    "list": Page(
        "",
        "the sessions, newest first",
        "List the sessions that have a turn or a command, newest first.",
        "  acp-adapter list --cwd .\n  acp-adapter list --limit 1 --json",
        "print one object a line",
    ),
    "search": Page(
        "TEXT...",
        "find words in messages, titles, commands and tool calls",
        "Find the messages, titles, commands and tool calls that hold every word, newest\n"
        "first. Words are plain substrings in any letter case: there is no query syntax.",
        "  acp-adapter search retry timeout\n  acp-adapter search -- --force",
        "print one object a line",
    ),
    "show": Page(
        "ID",
        "a session's transcript, todos, plan and goal",
        "Show a session's transcript, and then its goal, plan and todos.",
        "  acp-adapter show 3f2a\n  acp-adapter show 3f2a --json | jq .projections.todos",
        "print {sessionId, lastSeq, projections, messages}",
    ),
    "watch": Page(
        "ID",
        "follow a session live",
        "Show a session's last messages, then follow it, whichever window runs it.\n"
        "Ctrl-C stops watching, and leaves the session alone.",
        "  acp-adapter watch 3f2a\n  acp-adapter watch 3f2a --json | jq .params.event.type",
        "print each new frame on a line",
    ),
    "export": Page(
        "ID",
        "write a session as JSONL or Markdown",
        "Write a session to stdout. JSONL is the whole log, which import takes back.\n"
        "Markdown is the transcript, for reading.",
        "  acp-adapter export 3f2a > session.jsonl\n"
        "  acp-adapter export 3f2a --format markdown > session.md",
    ),
    "import": Page(
        "FILE...",
        "take in exports and DeepSeek Harness logs",
        "Take in exports, and DeepSeek Harness logs of format 0, 3 or 4, plain or zstd.\n"
        "Each file goes in whole or not at all. Importing it again adds nothing.",
        "  acp-adapter import session.jsonl session.v4.jsonl.zstd\n"
        "  ssh laptop acp-adapter export 3f2a | acp-adapter import -",
        "print {sessionId, file, events, added} for each file",
    ),
    "adopt": Page(
        "-- AGENT [ARG]...",
        "take in the sessions that an agent keeps itself",
        "Take in every session that the agent lists, under the same id. An editor does\n"
        "this for each one that it opens. Sessions that the store holds, or that were\n"
        "deleted from it, are left alone. No model is asked.",
        "  acp-adapter adopt -- opencode acp\n  acp-adapter adopt --cwd . -- opencode acp",
        "print {sessionId, added} for each session",
    ),
    "verify": Page(
        "",
        "check the store for damage",
        "Check the database, each log's checksums, seqs and pairings, and each checkpoint\n"
        "against a fresh fold. It names what is wrong and exits 1. It repairs nothing,\n"
        "and is safe while editors are running.",
        "  acp-adapter verify --store /backups/sessions",
        "print {sessionId, problem} for each problem",
    ),
    "delete": Page(
        "ID",
        "remove a session for good",
        "Remove a session for good, from search too. A running turn is cancelled first.\n"
        "Its forks and the agent's own copy stay.",
        "  acp-adapter delete 3f2a",
    ),
    "prune": Page(
        "--older-than DAYS",
        "remove old sessions, and give their disk space back",
        "Remove for good every session that has had no event for that many days, without\n"
        "asking. A session with a running turn stays.",
        "  acp-adapter prune --older-than 90 --dry-run\n  acp-adapter prune --older-than 90",
        "print {sessionId, title, deleted} for each session",
    ),
}

USAGE = """%(prog)s [OPTION]... [-- AGENT [ARG]...]
       %(prog)s SUBCOMMAND [OPTION]... ..."""

ABOUT = """\
Durable sessions for any Agent Client Protocol agent. Have your editor start
`acp-adapter -- AGENT` in place of AGENT: it then serves JSON-RPC on stdio, and
keeps every session in a store. The subcommands work on that store.

subcommands, each with its own --help:
""" + "\n".join(f"  {name:8}{page.summary}" for name, page in SUBCOMMANDS.items())

EXAMPLES = """\
examples:
  acp-adapter -- opencode acp                     what an editor starts
  acp-adapter run 'Say hello' -- opencode acp     one turn, with no editor
  acp-adapter list                                find a session's id
  acp-adapter show 3f2a                           any unique start of it will do

A subcommand exits 0 on success, 1 on failure and 2 on a wrong call."""
