import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { gainOf, indexGroups, scriptOf, upkeepOf } from "../../src/advice/tune/describe.js";
import type { Report, Tuning } from "../../src/advice/tune/tuning.js";
import { jsonRequest, offline, request } from "../api/client.js";
import { events } from "../api/events.js";
import { Badge } from "../ui/badge.js";
import { Button } from "../ui/button.js";
import { Notice } from "../ui/notice.js";
import { SqlBlock } from "../ui/sql-block.js";
import { Loaded, Loading } from "../ui/states.js";
import { useLoad } from "../ui/use-load.js";

type Progress = Parameters<Report>[0];
type TuneEvent = Progress | ({ type: "tuning" } & Tuning);

async function fetchTuning(body: object, signal: AbortSignal, onProgress: (event: Progress) => void): Promise<Tuning> {
  const response = await request("/api/tune", jsonRequest("POST", body, signal, "text/event-stream"));
  for await (const event of events<TuneEvent>(response, signal)) {
    if (event.type === "tuning") return event;
    onProgress(event);
  }
  throw offline();
}

export function AdviceView({ subject }: { subject: object }): VNode {
  const [measure, setMeasure] = useState(false);
  const [copying, setCopying] = useState("");
  const [doing, setDoing] = useState("");
  const show = (event: Progress): void =>
    event.type === "notice"
      ? setCopying(event.text)
      : setDoing(`${event.label}: ${Math.floor((100 * event.done) / event.total)}%`);
  const tuning = useLoad((signal) => fetchTuning({ ...subject, measure }, signal, show));
  const restart = (measuring: boolean): void => {
    setMeasure(measuring);
    setCopying("");
    setDoing("Starting");
    tuning.reload();
  };
  const isMeasuring = measure && tuning.loading;
  return (
    <section class="stack plan-section" aria-label="What would help">
      <h3>What would help</h3>
      <Loaded of={tuning} label="Looking for indexes">
        {(data) => (
          <>
            <Advice tuning={data} />
            {data.indexes.length > 0 && !data.copied && (
              <div class="cluster">
                <Button size="small" icon={isMeasuring ? "stop" : "gauge"} onClick={() => restart(!isMeasuring)}>
                  {isMeasuring ? "Stop measuring" : "Measure on a copy"}
                </Button>
                {isMeasuring ? (
                  <Loading label={doing} />
                ) : (
                  <span class="muted small">Tries the indexes on temporary copies of the tables. Nothing is kept.</span>
                )}
              </div>
            )}
            {isMeasuring && <p class="muted small">{copying}</p>}
          </>
        )}
      </Loaded>
    </section>
  );
}

function Advice({ tuning: { indexes, analyze, statements, notices } }: { tuning: Tuning }): VNode {
  const rewrites = statements.flatMap((statement) => statement.rewrites);
  const notes = statements.flatMap((statement) => statement.error?.message ?? statement.notes);
  const isSound = indexes.length + analyze.length + rewrites.length === 0 && !statements.some(({ error }) => error);
  return (
    <>
      {notices.map((notice) => (
        <Notice key={notice} tone="warning">
          {notice}
        </Notice>
      ))}
      {analyze.map(({ sql, reason }) => (
        <div key={sql} class="stack plan-cure">
          <p>{reason} Have this run first:</p>
          <SqlBlock sql={sql} />
        </div>
      ))}
      {rewrites.map((rewrite) => (
        <Notice key={rewrite} title="A rewrite would help">
          {rewrite}
        </Notice>
      ))}
      {indexGroups(indexes).map((group) => (
        <div key={group[0].sql} class="stack plan-cure">
          <div class="cluster">
            <strong>Add an index</strong>
            <Badge tone={group[0].measured ? "success" : "warning"}>
              {group[0].measured ? "Measured" : "Estimate"}
            </Badge>
          </div>
          <SqlBlock sql={scriptOf(group)} />
          <p>{gainOf(group)}</p>
          <p class="muted small">
            {upkeepOf(group[0])} pgtalk never runs this: give it to whoever looks after the database.
          </p>
        </div>
      ))}
      {isSound ? (
        <Notice tone="success" title="Nothing to change">
          {notes.join(" ")}
        </Notice>
      ) : (
        notes.length > 0 && <p class="muted small">{notes.join(" ")}</p>
      )}
    </>
  );
}
