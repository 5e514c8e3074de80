"""The JSON Schemas of specs and profiles, from their models."""

import json
from typing import Any

from pydantic import Field, create_model
from pydantic.json_schema import GenerateJsonSchema

from srb.hardware.profile import Profile
from srb.hardware.registry import adapter_class, adapter_names
from srb.settings.model import Settings, not_blank
from srb.teleop.registry import TeleopSettings
from srb.validation.spec import Spec

Schema = dict[str, Any]
_INTERPOLATION = {"type": "string", "pattern": r"\$\{"}


class _ForEditors(GenerateJsonSchema):
    """Draft 7, which is the latest that every editor's YAML server reads."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> Schema:
        """An editor would fill in a default of null, which a safeguard refuses."""
        return {key: value for key, value in super().default_schema(schema).items() if value is not None}

    def tuple_schema(self, schema: Any) -> Schema:
        made = super().tuple_schema(schema)
        if "prefixItems" in made:
            made["items"] = made.pop("prefixItems")
        return made

    def nullable_schema(self, schema: Any) -> Schema:
        """An editor says more of a type than of a choice between schemas."""
        inner = self.generate_inner(schema["schema"])
        if "type" not in inner or inner.keys() & {"enum", "const"}:
            return super().nullable_schema(schema)
        return inner | {"type": [inner["type"], "null"]}

    def function_after_schema(self, schema: Any) -> Schema:
        inner = schema["schema"]
        refuses_null = schema["function"]["function"] is not_blank and inner["type"] == "nullable"
        return self.generate_inner(inner["schema"] if refuses_null else inner)


def _schema(model: type[Settings], title: str) -> Schema:
    made = model.model_json_schema(schema_generator=_ForEditors, ref_template="#/definitions/{model}")
    made["definitions"] = made.pop("$defs")
    return {"$schema": "http://json-schema.org/draft-07/schema#", **made, "title": title}


def _or_interpolated(schema: Schema) -> Schema:
    about = {key: schema.pop(key) for key in ("description", "default") if key in schema}
    is_any_text = schema in ({"type": "string"}, {"type": ["string", "null"]})
    is_group = "$ref" in schema
    return about | (schema if is_any_text or is_group else {"anyOf": [schema, _INTERPOLATION]})


def _suggest_adapters(names: Schema) -> None:
    """A user's own adapter may have any name."""
    names["items"]["examples"] = adapter_names()


def spec_schema() -> Schema:
    schema = _schema(Spec, "srb-real validation spec")
    _suggest_adapters(schema["properties"]["hardware"])
    for model in (schema, *schema["definitions"].values()):
        model["properties"] = {key: _or_interpolated(one) for key, one in model["properties"].items()}
    return schema


def profile_schema() -> Schema:
    adapters: dict[str, Any] = {}
    for adapter in map(adapter_class, adapter_names()):
        about = " ".join((adapter.__doc__ or "").partition("\n\n")[0].split())
        adapters[adapter.NAME] = (adapter.SETTINGS, Field(default_factory=dict, description=about))
    groups = {"hardware": create_model("Hardware", **adapters), "teleop": TeleopSettings}
    fields: dict[str, Any] = {name: (kind, Profile.model_fields[name]) for name, kind in groups.items()}
    schema = _schema(create_model("Profile", __base__=Profile, **fields), "srb-real robot profile")
    schema["definitions"]["Hardware"]["additionalProperties"] = {"type": "object"}
    _suggest_adapters(schema["properties"]["adapters"])
    return schema


def pages() -> dict[str, str]:
    schemas = {"spec": spec_schema(), "profile": profile_schema()}
    return {f"schemas/{kind}.json": json.dumps(schema, indent=1) + "\n" for kind, schema in schemas.items()}
