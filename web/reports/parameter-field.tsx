import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Parameter } from "../../src/server/routes/reports.js";
import { Field, Select } from "../ui/field.js";
import { itemsOf, labelOf, mayBeEmpty, textOf } from "./values.js";

interface ParameterFieldProps {
  parameter: Parameter;
  value: string;
  onValue: (value: string) => void;
  error?: string | undefined;
  /** It sets the default, so it may be left empty. */
  isDefault?: boolean;
}

const DAY = /^(\d{4}-\d\d-\d\d)?$/;
const MOMENT = /^(\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d)?)?$/;
const YES = /^(t|true|y|yes|on|1)$/i;
const HINTS: Record<string, string> = { interval: "Such as 30 days", json: "As JSON", jsonb: "As JSON" };

/** The control that suits a parameter's type. A value that it could not hold, such as the date `today`, gets a text field. */
export function ParameterField({ parameter, value, onValue, error, isDefault }: ParameterFieldProps): VNode {
  const { name, type, labels, nullable } = parameter;
  const common = { label: labelOf(name), value, onValue, error };
  const required = !isDefault && !mayBeEmpty(parameter);
  const blank = { value: "", label: nullable ? "Any" : isDefault ? "No default" : "Choose…" };
  const hint = (text?: string): string => [nullable && "Optional", text].filter(Boolean).join(". ");

  if (type.endsWith("[]")) {
    if (labels) return <Choices {...common} labels={labels} />;
    return <Field {...common} required={required} hint={hint("Put commas between values")} />;
  }
  if (labels) {
    const all = value === "" || labels.includes(value) ? labels : [...labels, value];
    return <Select {...common} options={[blank, ...all.map((label) => ({ value: label, label }))]} />;
  }
  if (type === "boolean" && (nullable || isDefault)) {
    const options = [blank, { value: "true", label: "Yes" }, { value: "false", label: "No" }];
    return <Select {...common} value={value && String(YES.test(value))} options={options} />;
  }
  if (type === "boolean") {
    return (
      <label class="report-check report-switch">
        <input
          type="checkbox"
          checked={YES.test(value)}
          onChange={(event) => onValue(`${event.currentTarget.checked}`)}
        />
        {common.label}
      </label>
    );
  }
  if (type.startsWith("timestamp") && (DAY.test(value) || MOMENT.test(value))) {
    return <Moment {...common} required={required} note={hint()} />;
  }
  const input = { required, hint: hint(HINTS[type]), autocomplete: "off", ...inputFor(type, value) };
  return <Field {...common} {...input} />;
}

function inputFor(type: string, value: string): object {
  if (type === "date" && DAY.test(value)) return { type: "date" };
  if (type === "time without time zone" && /^(\d\d:\d\d(:\d\d)?)?$/.test(value)) return { type: "time", step: "any" };
  if (/^(smallint|integer|real|double precision)$/.test(type) && /^-?[\d.]*$/.test(value)) {
    return { type: "number", step: "any" };
  }
  // A browser's number field may round what a double cannot hold.
  return /^(bigint|numeric)$/.test(type) ? { inputMode: "decimal" } : {};
}

type Common = Pick<ParameterFieldProps, "value" | "onValue" | "error"> & { label: string };

/** Most people want a day, and a field for both refuses a date with no time. */
function Moment({ note, value, onValue, ...rest }: Common & { required: boolean; note: string }): VNode {
  const [wantsTime, setWantsTime] = useState(!DAY.test(value));
  const hasTime = value === "" ? wantsTime : !DAY.test(value);
  const toggle = (): void => {
    setWantsTime(!hasTime);
    onValue(value && (hasTime ? value.slice(0, 10) : `${value}T00:00`));
  };
  const hint = (
    <>
      {note && `${note}. `}
      {hasTime ? "Database time. " : "At 00:00. "}
      <button type="button" class="button-text" onClick={toggle}>
        {hasTime ? "Remove the time" : "Add a time"}
      </button>
    </>
  );
  const input = hasTime ? { type: "datetime-local" as const, step: "any" } : { type: "date" as const };
  return <Field {...rest} {...input} value={value.replace(" ", "T")} onValue={onValue} hint={hint} />;
}

function Choices({ label, labels, value, onValue, error }: Common & { labels: string[] }): VNode {
  const chosen = itemsOf(value);
  const toggle = (item: string): void =>
    onValue(textOf(chosen.includes(item) ? chosen.filter((other) => other !== item) : [...chosen, item]));
  return (
    <fieldset class="report-choices">
      <legend>{label}</legend>
      <div class="cluster">
        {[...new Set([...labels, ...chosen])].map((item) => (
          <label key={item} class="report-check">
            <input type="checkbox" checked={chosen.includes(item)} onChange={() => toggle(item)} />
            {item}
          </label>
        ))}
      </div>
      {error && (
        <p class="small field-error" role="alert">
          {error}
        </p>
      )}
    </fieldset>
  );
}
