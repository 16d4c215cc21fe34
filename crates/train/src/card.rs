//! The card that a trained model carries. It names no file and no subject.

use crate::examples::Examples;
use crate::recipe::{Recipe, Trained};
use crate::relations::Relations;

pub(super) fn write(
    examples: &Examples,
    rows: &[usize],
    recipe: &Recipe,
    trained: &Trained,
) -> String {
    let (relations, penalties) = (&trained.relations, &trained.penalties);
    let mut lines = vec![
        "# A model from `facstream train`".to_owned(),
        String::new(),
        format!(
            "- Data: {}. The terms of that data apply to this model.",
            examples.dataset.kind
        ),
        format!(
            "- Faces: {}; subjects: {}.",
            rows.len(),
            examples.subjects_in(rows)
        ),
        format!(
            "- Method: {}, with seed {}, by facstream {}.",
            recipe.method,
            recipe.seed,
            env!("CARGO_PKG_VERSION")
        ),
    ];
    if recipe.method.uses_relations() {
        lines.push(format!(
            "- Correlated AUs, at weight {}: {}.",
            penalties.correlation,
            Relations::list(&relations.positive)
        ));
        lines.push(format!(
            "- Competing AUs, at weight {}: {}.",
            penalties.competition,
            Relations::list(&relations.negative)
        ));
    }
    lines.extend(trained.notes.iter().map(|note| format!("- Note: {note}.")));
    let table = [
        "",
        "The AUC is from the folds that also chose the settings, so it is a little high.",
        "`facstream evaluate --folds` gives figures to report.",
        "",
        "| Label    | Positives | Alpha | Patches |   AUC |",
        "|----------|----------:|------:|--------:|------:|",
    ];
    lines.extend(table.map(str::to_owned));
    for (at, (&(label, auc), alpha)) in trained.labels.iter().zip(&penalties.strengths).enumerate()
    {
        let truth = examples.truth(label);
        let positives = rows.iter().filter(|&&row| truth[row] == Some(true)).count();
        let patches = trained.model.groups_used(at);
        let auc = auc.map_or("-".to_owned(), |auc| format!("{auc:.3}"));
        lines.push(format!(
            "| {:<8} | {positives:>9} | {alpha:>5} | {patches:>7} | {auc:>5} |",
            label.to_string()
        ));
    }
    lines.join("\n") + "\n"
}
