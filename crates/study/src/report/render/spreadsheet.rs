//! The rows as CSV, at full precision.

use crate::report::scores::ScoreRow;

const HEADER: &str = "game,config,frames,seeds,mean,sd,iqm,iqm_low,iqm_high,published_mean,published_sd,rooms_found,marks,\
                      published_agent,protocol,distinct_frames,human_normalised,title,evaluation\n";

pub fn rows(rows: &[ScoreRow]) -> String {
    let mut writer = csv::Writer::from_writer(HEADER.as_bytes().to_vec());
    for row in rows {
        let (low, high) = row.iqm_interval.map(|[low, high]| (low, high)).unzip();
        let published = (row.published.map(|score| score.mean), row.published.and_then(|score| score.sd));
        let ours = (&row.game, as_text(&row.agent.config), row.frames, row.seeds, row.mean, row.sd, row.iqm, low, high);
        let later = (row.published.map(|score| &score.agent), as_text(&row.protocol), row.distinct_frames);
        let last = (row.human_normalised, as_text(&row.agent.title), row.evaluation.as_ref().map(ToString::to_string));
        let record = (ours, published, row.rooms_found, Vec::from_iter(row.all_marks()).join("; "), later, last);
        writer.serialize(record).expect("a row fits CSV");
    }
    String::from_utf8(writer.into_inner().expect("memory takes any write")).expect("the cells are text")
}

/// Keeps a spreadsheet from running a name as a formula.
fn as_text(name: &str) -> String {
    if name.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{name}") } else { name.to_owned() }
}
