import "./field.css";
import type { ComponentChildren, LooseInputHTMLAttributes, TextareaHTMLAttributes, VNode } from "preact";
import { useId } from "preact/hooks";
import { Icon } from "./icon.js";

interface Labelled {
  label: string;
  hint?: ComponentChildren;
  error?: string;
  value: string;
  onValue: (value: string) => void;
}

type InputProps = Omit<LooseInputHTMLAttributes<HTMLInputElement>, keyof Labelled | "role">;

interface ControlProps {
  id: string;
  value: string;
  "aria-invalid": true | undefined;
  "aria-describedby": string | undefined;
  onInput: (event: { currentTarget: { value: string } }) => void;
}

function Frame({
  label,
  hint,
  error,
  value,
  onValue,
  control,
}: Labelled & { control: (props: ControlProps) => VNode }): VNode {
  const id = useId();
  const note = error || hint;
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {control({
        id,
        value,
        "aria-invalid": error ? true : undefined,
        "aria-describedby": note ? `${id}-note` : undefined,
        onInput: (event) => onValue(event.currentTarget.value),
      })}
      {note && (
        <p
          id={`${id}-note`}
          key={Boolean(error)}
          class={error ? "small field-error" : "small muted"}
          role={error ? "alert" : undefined}
        >
          {note}
        </p>
      )}
    </div>
  );
}

export function Field({ label, hint, error, value, onValue, ...rest }: Labelled & InputProps): VNode {
  // Preact's types tie each `type` to its roles, and cannot follow one that is passed through.
  const control = (props: ControlProps): VNode => <input class="input" {...props} {...(rest as object)} />;
  return <Frame {...{ label, hint, error, value, onValue, control }} />;
}

export function TextArea({
  label,
  hint,
  error,
  value,
  onValue,
  ...rest
}: Labelled & Omit<TextareaHTMLAttributes<HTMLTextAreaElement>, keyof Labelled>): VNode {
  const control = (props: ControlProps): VNode => <textarea class="input" rows={3} {...props} {...rest} />;
  return <Frame {...{ label, hint, error, value, onValue, control }} />;
}

export function Select({ options, ...labelled }: Labelled & { options: { value: string; label: string }[] }): VNode {
  const control = (props: ControlProps): VNode => (
    <select class="input" {...props}>
      {options.map(({ value, label }) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
  return <Frame {...labelled} control={control} />;
}

/** Its label is also its placeholder. */
export function SearchField({
  label,
  value,
  onValue,
  ...rest
}: Pick<Labelled, "label" | "value" | "onValue"> & InputProps): VNode {
  return (
    <div class="search-field">
      <Icon name="search" />
      <input
        class="input"
        type="search"
        aria-label={label}
        placeholder={label}
        autocomplete="off"
        value={value}
        onInput={(event) => onValue(event.currentTarget.value)}
        {...(rest as object)}
      />
    </div>
  );
}
