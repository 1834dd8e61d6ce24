import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Rows } from "../../src/gateway/rows.js";
import type { Report } from "../../src/server/routes/reports.js";
import { hasCode, post } from "../api/client.js";
import { ResultView } from "../grid/result-view.js";
import { navigate, useAddress } from "../router.js";
import { Button } from "../ui/button.js";
import { counted } from "../ui/format.js";
import { Empty, Failure, Loading } from "../ui/states.js";
import { announce } from "../ui/toast.js";
import { useLoad } from "../ui/use-load.js";
import { ParameterField } from "./parameter-field.js";
import { reportPage, reportRoute } from "./routes.js";
import { fieldsOf, mayBeEmpty, valuesOf } from "./values.js";

/** A report's form and its rows. It runs with the values in the address, as soon as it has them all. */
export function ReportRun({ report: { name, parameters } }: { report: Report }): VNode {
  const { query } = useAddress();
  const [fields, setFields] = useState(() => fieldsOf(parameters, query));
  const [isStopped, setStopped] = useState(false);
  const [unfilled, setUnfilled] = useState<string[]>([]);
  // Each navigation gives a new `query`, so Run runs again even with the same values.
  useEffect(() => {
    setFields(fieldsOf(parameters, query));
    setStopped(false);
  }, [query]);

  const values = valuesOf(parameters, query);
  const { data, error, loading, reload } = useLoad(
    async (signal) => {
      if (!values || isStopped) return undefined;
      const rows = await post<Rows>(`${reportRoute(name)}/run`, { parameters: values, large: true }, signal);
      announce(counted(rows.cells.length, "row"));
      return rows;
    },
    [query, isStopped],
  );
  const isRunning = loading && values !== undefined && !isStopped;
  const blamed = hasCode(error, "invalid_parameter") ? /^:(\S+) (.*)/s.exec(error?.message ?? "") : undefined;
  const errorOf = (field: string): string | undefined =>
    unfilled.includes(field) && !fields.get(field)
      ? "Choose a value."
      : blamed?.[1] === field
        ? `This ${blamed[2]}`
        : undefined;

  const submit = (event: Event): void => {
    event.preventDefault();
    const empty = parameters.filter((parameter) => !mayBeEmpty(parameter) && !fields.get(parameter.name));
    setUnfilled(empty.map((parameter) => parameter.name));
    if (empty.length === 0)
      navigate(reportPage(name) + (fields.size > 0 ? `?${new URLSearchParams([...fields])}` : ""));
  };

  return (
    <>
      <form class={parameters.length > 0 ? "card stack" : "stack"} aria-label="Run this report" onSubmit={submit}>
        {parameters.length > 0 && (
          <div class="report-fields">
            {parameters.map((parameter) => (
              <ParameterField
                key={parameter.name}
                parameter={parameter}
                value={fields.get(parameter.name) ?? ""}
                onValue={(text) => setFields((last) => new Map(last).set(parameter.name, text))}
                error={errorOf(parameter.name)}
              />
            ))}
          </div>
        )}
        <div class="cluster">
          <Button type="submit" variant="primary" icon="play" busy={isRunning}>
            Run
          </Button>
          {isRunning && (
            <Button icon="stop" onClick={() => setStopped(true)}>
              Stop
            </Button>
          )}
        </div>
      </form>
      {isRunning && <Loading label="Running" />}
      {isStopped && <Empty icon="stop" title="Stopped" />}
      {!values && <Empty icon="play" title="Fill in the form, then choose Run" />}
      {error && !blamed && <RunFailure error={error} onRetry={reload} />}
      {data && (
        <div class="report-result">
          <ResultView
            result={data}
            name={name}
            download={{ path: `${reportRoute(name)}/download`, body: { parameters: values } }}
          />
        </div>
      )}
    </>
  );
}

function RunFailure({ error, onRetry }: { error: Error; onRetry: () => void }): VNode {
  if (hasCode(error, "permission_denied")) {
    return <Failure title="You may not read this report's data. Ask for access to it." error={error} />;
  }
  if (hasCode(error, "unknown_table", "unknown_column")) {
    return <Failure title="This report no longer fits the database. Its SQL needs an edit." error={error} />;
  }
  return <Failure title="The report did not run" error={error} onRetry={onRetry} />;
}
