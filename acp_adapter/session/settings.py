"""The mode, model and config options of one of the agent's sessions. No I/O."""

from acp_adapter.plugin import Setting
from acp_wire.codec import Json, as_object, as_objects, as_text

MODE, MODEL = "@mode", "@model"
UPDATES = ("current_mode_update", "config_option_update")

Value = str | bool


class Settings:
    """Agents keep the mode twice, as a mode and as an option, and often report only one."""

    def __init__(self) -> None:
        self.modes: Json = {}
        self.models: Json = {}
        self.options: list[Json] = []
        self.previous: dict[str, Value | None] = {}

    def take_opening(self, reply: Json) -> None:
        self.modes = as_object(reply.get("modes")) or self.modes
        self.models = as_object(reply.get("models")) or self.models
        self.options = as_objects(reply.get("configOptions")) or self.options

    def as_opening(self) -> Json:
        return {"modes": self.modes, "models": self.models, "configOptions": self.options}

    def take_update(self, update: Json) -> None:
        if update.get("sessionUpdate") == "current_mode_update":
            self.take_choice(MODE, as_text(update.get("currentModeId")), {})
        else:
            self._take_options(as_objects(update.get("configOptions")))

    def take_choice(self, id: str, value: Value, reply: Json) -> None:
        if isinstance(reply.get("configOptions"), list):
            self._take_options(as_objects(reply["configOptions"]))
        elif id == MODEL:
            self.models = self.models and {**self.models, "currentModelId": value}
        else:
            if id == MODE and self.modes:
                self.modes = {**self.modes, "currentModeId": value}
            self._take_options([_with_choice(option, id, value) for option in self.options])

    def view(self) -> tuple[Setting, ...]:
        modes = tuple(as_text(mode.get("id")) for mode in self.available_modes())
        models = tuple(as_text(model.get("modelId")) for model in self.available_models())
        mode = Setting(MODE, "mode", as_text(self.modes.get("currentModeId")), modes)
        model = Setting(MODEL, "model", as_text(self.models.get("currentModelId")), models)
        settings = list(map(_setting, self.options))
        if modes:
            settings.insert(0, mode)
        if models:
            settings.append(model)
        return tuple(
            setting._replace(previous=self.previous.get(setting.id)) for setting in settings
        )

    def available_modes(self) -> list[Json]:
        return as_objects(self.modes.get("availableModes"))

    def available_models(self) -> list[Json]:
        return as_objects(self.models.get("availableModels"))

    def _take_options(self, options: list[Json]) -> None:
        before, self.options = list(map(_setting, self.options)), options
        modes = [mode.get("id") for mode in self.available_modes()]
        for setting in map(_setting, options):
            if setting.category == "mode" and setting not in before and setting.value in modes:
                self.modes = {**self.modes, "currentModeId": setting.value}


def request_for(id: str, value: Value) -> tuple[str, Json]:
    """The method and params that change a setting."""
    if id == MODE:
        return "session/set_mode", {"modeId": value}
    if id == MODEL:
        return "session/set_model", {"modelId": value}
    typed = {"type": "boolean"} if isinstance(value, bool) else {}
    return "session/set_config_option", {"configId": id, "value": value, **typed}


def _with_choice(option: Json, id: str, value: Value) -> Json:
    setting = _setting(option)
    is_same_mode = id == MODE and setting.category == "mode" and value in setting.values
    return {**option, "currentValue": value} if is_same_mode or setting.id == id else option


def _setting(option: Json) -> Setting:
    id, value = as_text(option.get("id")), option.get("currentValue")
    category = as_text(option.get("category")) or (id if id in ("mode", "model") else "")
    if isinstance(value, bool):
        return Setting(id, category, value, (False, True))
    groups = as_objects(option.get("options"))
    choices = [choice for group in groups for choice in as_objects(group.get("options")) or [group]]
    return Setting(id, category, as_text(value), tuple(as_text(c.get("value")) for c in choices))
