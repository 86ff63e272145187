//! Timelines in Chrome's trace event format, which Perfetto opens. Its times are microseconds.

use serde_json::json;

use crate::Trace;

/// Each mode is a process, with a thread for each worker, one for batches and one for ordered work.
pub fn trace_events(traces: &[Trace]) -> String {
    let mut events = Vec::new();
    for (process, trace) in (1..).zip(traces) {
        let workers = trace.config.workers;
        let label = |kind: &str, thread: usize, name: String| json!({ "ph": "M", "name": kind, "pid": process, "tid": thread + 1, "args": { "name": name } });
        let span = |name: &str, thread: usize, start: u64, length: u64| {
            let (ts, dur) = (start as f64 / 1e3, length as f64 / 1e3);
            json!({ "ph": "X", "name": name, "pid": process, "tid": thread + 1, "ts": ts, "dur": dur })
        };
        events.push(label("process_name", 0, trace.config.to_string()));
        let names = (0..workers).map(|worker| format!("worker {worker}"));
        let names = names.chain(["batches".into(), "in order".into()]).enumerate();
        events.extend(names.map(|(thread, name)| label("thread_name", thread, name)));
        for batch in &trace.batches {
            events.push(span(
                &batch.name,
                workers,
                batch.start,
                batch.end.saturating_sub(batch.start),
            ));
            for (index, task) in batch.tasks.iter().enumerate() {
                let mut event = span(&batch.name, task.worker, task.start, task.length);
                event["args"] = json!({ "task": index, "stolen": task.stolen });
                events.push(event);
            }
            events.extend(
                batch
                    .ordered
                    .iter()
                    .map(|&[start, length]| span(&batch.name, workers + 1, start, length)),
            );
        }
    }
    json!({ "traceEvents": events, "displayTimeUnit": "ms" }).to_string()
}
