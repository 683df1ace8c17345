"""The scenario's keys as a JSON Schema, for completion in editors."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from twin.experiment.scenario.schema import Scenario


class _WithShortForms(GenerateJsonSchema):
    def function_before_schema(self, schema: Any) -> JsonSchemaValue:
        """Such validators let a name stand for a block, and one item for a list."""
        full = super().function_before_schema(schema)
        if "type" not in full:  # a union lists its forms itself
            return full
        one_block = ["object"] if full["type"] == "array" else []
        return full | {"type": sorted({full["type"], "string", "number", *one_block})}


def editor_schema() -> dict[str, Any]:
    return Scenario.model_json_schema(schema_generator=_WithShortForms)
