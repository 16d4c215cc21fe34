//! Writes the model card: `card.md` with its tables measured and filled in.

use facstream_core::facs::{Au, Expression};
use facstream_core::jpml::{Model, OutputSpec};
use itertools::Itertools;

use super::evidence::Evidence;
use super::trials::{RATES, Trials};
use super::weights::WEAKLY_TAUGHT;
use crate::face_pool::FacePool;
use crate::fairface::groups;
use crate::teacher;

/// The AUs that the teacher sees well, and that are common enough to be measured in each group.
const WELL_TAUGHT: [u8; 7] = [1, 2, 4, 12, 25, 26, 43];

/// `val` holds the photos that nothing was fitted to.
pub fn write(model: &Model, val: &FacePool) -> String {
    let (evidence, groups) = (Evidence::gather(model, val.photos), groups(val.photos));
    let by_au = model.spec.aus().map(|(index, au)| {
        let (sheets, [yes, no]) = evidence.against_sheets(au);
        let patches = model.groups_used(index);
        let name = au.name().unwrap_or_default();
        format!(
            "| {au} {name} | {} | {patches} | {} | {yes}, {no} | {} |",
            sources(au),
            pair(evidence.against_teacher(au, &groups[0].1)),
            pair(sheets)
        )
    });
    let by_group = groups.iter().map(|(group, members)| {
        let aucs = WELL_TAUGHT.map(|au| evidence.against_teacher(Au(au), members));
        let mean = |stage: usize| {
            let sum: Option<f64> = aucs.iter().map(|auc| auc[stage]).sum();
            Some(sum? / aucs.len() as f64)
        };
        format!(
            "| {group} | {} | {:.1}% | {} |",
            members.len(),
            100.0 * evidence.coverage(members),
            pair([0, 1].map(mean))
        )
    });
    let smiles = (0..val.photos.len())
        .filter(|&photo| teacher::levels(&val.photos[photo])[12] >= 2.0)
        .collect_vec();
    let by_expression = Expression::ALL.map(|seen| {
        let called = evidence.expressions_for(seen);
        let counts = Expression::ALL
            .map(|expression| called.iter().filter(|&&one| one == expression).count());
        format!("| {seen} | {} |", counts.iter().join(" | "))
    });
    let trials = Trials::film(model, val);
    let linear = OutputSpec {
        unmixer: None,
        ..model.spec.clone()
    };
    let mut cases = (RATES.iter().enumerate())
        .map(|(index, rate)| (rate.to_string(), &model.spec, index))
        .collect_vec();
    cases.push((format!("{}, without unmixing", RATES[1]), &linear, 1));
    let by_rate = cases.into_iter().map(|(rate, spec, index)| {
        let outcome = trials.outcome(spec, index);
        format!(
            "| {rate} | {:.3} | {:.0} ms | {:.0}% | {:.1}% |",
            outcome.f1_event,
            1000.0 * outcome.onset_error,
            100.0 * outcome.found,
            100.0 * outcome.wrong
        )
    });
    let parted = pair(evidence.against_teacher(Au(25), &smiles));
    let together = pair(evidence.correlation([Au(6), Au(12)], &smiles).map(Some));
    let false_events = trials.outcome(&model.spec, 1).false_events;
    let fillings = [
        ("{by AU}", by_au.collect_vec().join("\n")),
        ("{by group}", by_group.collect_vec().join("\n")),
        ("{by expression}", by_expression.join("\n")),
        ("{by rate}", by_rate.collect_vec().join("\n")),
        ("{smiles}", smiles.len().to_string()),
        ("{AU25 among smiles}", parted),
        ("{AU6 with AU12}", together),
        ("{false events}", format!("{false_events:.2}")),
    ];
    fillings.iter().fold(
        include_str!("card.md").to_owned(),
        |card, (mark, filling)| card.replace(mark, filling),
    )
}

fn pair(figures: [Option<f64>; 2]) -> String {
    match figures {
        [Some(before), Some(after)] => format!("{before:.3} / {after:.3}"),
        _ => "-".to_owned(),
    }
}

fn sources(au: Au) -> &'static str {
    match au.0 {
        9 | 18 => "P S",
        au if au == 28 || WEAKLY_TAUGHT.contains(&au) => "P t S",
        _ => "P T S",
    }
}
