import "./reports.css";
import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { hasCode } from "../api/client.js";
import { Field, TextArea } from "../ui/field.js";
import { ParameterField } from "./parameter-field.js";
import type { Draft } from "./use-draft.js";
import { labelOf, textOf, type Value } from "./values.js";

export const LONGEST_NAME = 120;

/** `error` is that of the last attempt to save. */
export function NameFields({ draft, error }: { draft: Draft; error: Error | undefined }): VNode {
  // On a small screen, the reason may be out of sight of the button that was pressed.
  useEffect(() => {
    if (error) document.querySelector("form [role=alert]")?.scrollIntoView({ block: "center" });
  }, [error]);
  return (
    <>
      <Field
        label="Name"
        hint="Everyone on your team sees the name and the description."
        error={hasCode(error, "report_exists") ? error?.message : undefined}
        value={draft.name}
        onValue={(name) => draft.change({ name })}
        maxLength={LONGEST_NAME}
        autocomplete="off"
        required
        autofocus
      />
      <TextArea
        label="Description (optional)"
        value={draft.description}
        onValue={(description) => draft.change({ description })}
        maxLength={2000}
        rows={2}
      />
    </>
  );
}

/** The literals that can become parameters, and a default for each parameter. */
export function ParameterChoices({ draft }: { draft: Draft }): VNode {
  const { suggestions, parameters, chosen, defaults } = draft;
  const withDefault = (name: string, value: Value): Draft["defaults"] => ({ ...defaults, [name]: value });
  const toggle = (name: string, value: Value): void =>
    draft.change(
      chosen.includes(name)
        ? { chosen: chosen.filter((other) => other !== name) }
        : { chosen: [...chosen, name], defaults: withDefault(name, value) },
    );
  return (
    <>
      {suggestions.length > 0 && (
        <fieldset class="report-choices">
          <legend>What can be changed when it is run?</legend>
          <p class="small muted">Each one that you tick becomes a field in the report's form.</p>
          {suggestions.map(({ name, value }) => (
            <label key={name} class="report-check">
              <input type="checkbox" checked={chosen.includes(name)} onChange={() => toggle(name, value)} />
              {labelOf(name)} <span class="muted truncate">{textOf(value)}</span>
            </label>
          ))}
        </fieldset>
      )}
      {parameters.length > 0 && (
        <fieldset class="report-choices">
          <legend>Default values</legend>
          <p class="small muted">The form starts with these. Clear one to have it filled in each time.</p>
          <div class="report-fields">
            {parameters.map((parameter) => (
              <ParameterField
                key={parameter.name}
                parameter={parameter}
                value={textOf(draft.defaultOf(parameter.name))}
                onValue={(text) => draft.change({ defaults: withDefault(parameter.name, text || undefined) })}
                isDefault
              />
            ))}
          </div>
        </fieldset>
      )}
    </>
  );
}
