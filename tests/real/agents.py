"""How each real agent is started: on the mock model, asking before it writes, telemetry off."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from tests.real.install import PACKAGES

URL = "<model url>"
"""Stands for the mock model's address in an agent's environment and files."""


@dataclass(frozen=True)
class Agent:
    name: str
    command: tuple[str, ...]
    env: dict[str, str]
    files: dict[str, str] = field(default_factory=dict)
    """Settings, by their path under the home folder."""
    plan_option: str | None = None
    """The config option that holds the agent's own plan mode."""
    plan_value: str = "plan"
    terminal: tuple[str, ...] = ()
    """Its own terminal program, for one prompt, which follows."""
    resume: tuple[str, ...] = ()
    """What that takes ahead of a session's id."""
    takes_files: bool = True
    """Whether the editor offers it `fs`. Some cannot make a file that it calls "not found"."""

    @property
    def packages(self):
        return PACKAGES[self.name]


# In its auto mode Claude asks for nothing, and puts a warning about the mock into its replies.
CLAUDE_CONFIG = {"permissions": {"defaultMode": "default"}, "useAutoModeDuringPlan": False}
CLAUDE = Agent(
    name="claude",
    command=("claude-agent-acp",),
    env={
        "ANTHROPIC_BASE_URL": URL,
        "ANTHROPIC_API_KEY": "dummy",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
        "CLAUDE_CODE_ENABLE_TODO_TOOLS": "1",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_ERROR_REPORTING": "1",
        "DISABLE_TELEMETRY": "1",
        "ENABLE_TOOL_SEARCH": "false",
    },
    files={".claude/settings.json": json.dumps(CLAUDE_CONFIG)},
    terminal=("claude-agent-acp", "--cli", "--print"),  # the `claude` that it ships
    resume=("--resume",),
    plan_option="mode",
)

# With its default model Codex sends no top-level `tools`, and the mock could call none.
CODEX_CONFIG = f"""
model = "gpt-5.5"
model_provider = "mock"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
features = {{ plugins = false, apps = false }}
tools.update_plan.enabled = true

[model_providers.mock]
name = "mock"
base_url = "{URL}/v1"
wire_api = "responses"
env_key = "MOCK_KEY"
"""
CODEX = Agent(
    name="codex",
    command=("codex-acp",),
    env={"MOCK_KEY": "dummy", "NO_BROWSER": "1", "INITIAL_AGENT_MODE": "read-only"},
    files={".codex/config.toml": CODEX_CONFIG},
    terminal=("codex", "exec", "--skip-git-repo-check"),
    resume=("resume",),
    plan_option="collaboration_mode",
)

OPENCODE_CONFIG = {
    "model": "mock/mock",
    "enabled_providers": ["mock"],
    "autoupdate": False,
    "share": "disabled",
    "permission": {"edit": "ask", "bash": "ask"},
    "provider": {
        "mock": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{URL}/v1", "apiKey": "dummy"},
            "models": {"mock": {}},
        }
    },
}
OPENCODE = Agent(
    name="opencode",
    command=("opencode", "acp"),
    env={
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_PURE": "1",
        "npm_config_offline": "true",
    },
    files={".config/opencode/opencode.json": json.dumps(OPENCODE_CONFIG)},
    terminal=("opencode", "run"),
    resume=("--session",),
    plan_option="mode",
)

QWEN_CONFIG = {
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "general": {"enableAutoUpdate": False},
    "security": {"auth": {"selectedType": "openai"}},
    "tools": {"approvalMode": "default", "todoWrite": {"enabled": True}},
}
QWEN = Agent(
    name="qwen",
    command=("qwen", "--acp"),
    env={
        "OPENAI_BASE_URL": f"{URL}/v1",
        "OPENAI_API_KEY": "dummy",
        "OPENAI_MODEL": "mock",
        "QWEN_CODE_DISABLE_PRECONNECT": "1",
    },
    files={".qwen/settings.json": json.dumps(QWEN_CONFIG)},
    plan_option="mode",
)

DEEPAGENTS = Agent(
    name="deepagents",
    command=("python", "-P", str(Path(__file__).with_name("deep_agent.py"))),
    env={"OPENAI_BASE_URL": f"{URL}/v1", "OPENAI_API_KEY": "dummy", "LANGSMITH_TRACING": "false"},
)

COPILOT = Agent(
    name="copilot",
    command=("copilot", "--acp"),
    env={
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_MODEL": "mock",
        "COPILOT_OFFLINE": "true",
        "COPILOT_PROVIDER_API_KEY": "dummy",
        "COPILOT_PROVIDER_BASE_URL": f"{URL}/v1",
    },
    plan_option="mode",
    plan_value="https://agentclientprotocol.com/protocol/session-modes#plan",
)

# With no model named, Gemini first asks another model which one to use.
GEMINI_CONFIG = {
    "model": {"name": "gemini-2.5-flash"},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
}
GEMINI = Agent(
    name="gemini",
    command=("gemini", "--acp"),
    env={"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": URL},
    files={".gemini/settings.json": json.dumps(GEMINI_CONFIG)},
    plan_option="mode",
    takes_files=False,
)

KIMI_CONFIG = f"""
default_model = "mock"
telemetry = false
providers.mock = {{ type = "openai", base_url = "{URL}/v1", api_key = "dummy" }}
models.mock = {{ provider = "mock", model = "mock", max_context_size = 200000 }}
"""
KIMI = Agent(
    name="kimi",
    command=("kimi", "acp"),
    env={"KIMI_CODE_NO_AUTO_UPDATE": "1", "KIMI_DISABLE_TELEMETRY": "1"},
    files={".kimi-code/config.toml": KIMI_CONFIG},
    plan_option="mode",
    takes_files=False,
)

PI_PROVIDER = {
    "baseUrl": f"{URL}/v1",
    "api": "openai-completions",
    "apiKey": "dummy",
    "models": [{"id": "mock"}],
}
PI_CONFIG = {"defaultProvider": "mock", "defaultModel": "mock", "quietStartup": True}
PI_CONFIG["compaction"] = {"keepRecentTokens": 1}  # or it finds these sessions too small
PI = Agent(
    name="pi",
    command=("pi-acp",),
    env={
        "PI_OFFLINE": "1",
        "PI_SKIP_VERSION_CHECK": "1",
        "PI_TELEMETRY": "0",
        "npm_config_offline": "true",
    },
    files={
        ".pi/agent/models.json": json.dumps({"providers": {"mock": PI_PROVIDER}}),
        ".pi/agent/settings.json": json.dumps(PI_CONFIG),
    },
)

VIBE_CONFIG = f"""
active_model = "mock"
default_agent = "ask"
enable_auto_update = false
enable_connectors = false
enable_telemetry = false
enable_update_checks = false
providers = [{{ name = "mock", api_base = "{URL}/v1", api_key_env_var = "MOCK_KEY" }}]
models = [{{ name = "mock", provider = "mock", alias = "mock" }}]
"""
VIBE = Agent(
    name="vibe",
    command=("vibe-acp",),
    env={"MOCK_KEY": "dummy"},
    files={".vibe/config.toml": VIBE_CONFIG},
)

AGENTS = (CLAUDE, CODEX, OPENCODE, QWEN, DEEPAGENTS, COPILOT, GEMINI, KIMI, PI, VIBE)
